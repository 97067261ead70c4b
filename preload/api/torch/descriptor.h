/* PyTorch's operators and scopes. */

/* clang-format off */
API(torch, "PyTorch", CATEGORY_TORCH, ROUTE_OWN,
)
