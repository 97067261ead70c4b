/* Two APIs of plain rows only, for libraries/signatures.c. They borrow their categories. */
#include "tests/libraries/signatures.h"

/* clang-format off */
API(signatures, "signatures", CATEGORY_USER, ROUTE_HANDLE,
	PROBE(take_none)
	CALL(take_none, int, (void), plain(), -1)
	CALL(give_none, void, (int *, out), plain(arg_signed("out", *out)), )
	CALL(take_eight, long, (long, a)(long, b)(long, c)(long, d)(long, e)(long, f)(long, g)(long, h),
		plain(arg_signed("result", result)), 0)
	CALL(take_twelve, long,
		(char, a)(short, b)(int, c)(long, d)(long, e)(long, f)(long, g)(long, h)(char, i)(short, j)(int, k)(long, l),
		plain(arg_signed("a", a), arg_signed("b", b), arg_signed("c", c), arg_signed("d", d),
		      arg_signed("e", e), arg_signed("f", f), arg_signed("g", g), arg_signed("h", h),
		      arg_signed("i", i), arg_signed("j", j), arg_signed("k", k), arg_signed("l", l)), 0)
	CALL(take_reals, double,
		(double, a)(float, b)(int, c)(double, d)(double, e)(double, f)(double, g)(double, h)(double, i)(float, j),
		plain(arg_double("b", b), arg_double("result", result)), 0.5)
	CALL(give_float, float, (float (*)(float), apply)(float, x), plain(), 0)
	CALL(give_function, float (*)(float), (float (*)(float), apply), plain(), apply)
	CALL(swap_small, struct small, (struct small, value), plain(arg_signed("whole", value.whole)), value)
	CALL(add_large, struct large, (int, before)(struct large, value)(int, after), plain(), (struct large){{0}})
	CALL(a_name_of_sixty_letters_which_is_longer_than_any_real_symbol, int, (const char *, text),
		plain(arg_string("text", text)), 0)
)

API(link_only, "link only", CATEGORY_ROCTX, ROUTE_LINK,
	CALL(only_by_link, int, (int, x), plain(), 0)
)
