/* The program's own functions, through the hooks that -finstrument-functions calls around each. */
/* clang-format off */
API(host, "host", CATEGORY_HOST, ROUTE_OWN,
	EXPORT(__cyg_profile_func_enter, void, (void *, entered)(void *, caller))
	EXPORT(__cyg_profile_func_exit, void, (void *, left)(void *, caller))
	SIGN(SIGN_IMPORTED, "__cyg_profile_func_enter",
		"-finstrument-functions, traced only with --categories +host", false)
)
