/* Calls all of libraries/signatures.c: through its link if LINKED, else by dlsym on the library named, if
 * any. */
#include "signatures.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

#ifdef LINKED
#define FIND(symbol) symbol
#else
#define FIND(symbol) ((__typeof__(&(symbol)))dlsym(library, #symbol))
#endif

static float halve(float x)
{
	return x / 2;
}

int main(int argc, char **argv)
{
	void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : RTLD_DEFAULT;
	struct small small;
	struct large large;
	int out = 0;

	(void)library;
	errno = 100;
	printf("%d\n", FIND(take_none)());
	FIND(give_none)(&out);
	printf("%d\n", out);
	printf("%ld\n", FIND(take_eight)(1, 2, 3, 4, 5, 6, 7, 8));
	printf("%ld\n", FIND(take_twelve)(1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1, 2));
	printf("%.2f\n", FIND(take_reals)(1, 2, 3, 4, 5, 6, 7, 8, 9, 0.25F));
	printf("%.2f\n", FIND(give_float)(FIND(give_function)(halve), 2.5F));
	small = FIND(swap_small)((struct small){3, 4});
	printf("%ld,%.0f\n", small.whole, small.real);
	large = FIND(add_large)(8, (struct large){{1, 2, 3, 4, 5}}, 9);
	printf("%ld,%ld,%ld\n", large.parts[0], large.parts[3], large.parts[4]);
	printf("%d\n", FIND(a_name_of_sixty_letters_which_is_longer_than_any_real_symbol)("text"));
	printf("%d\n", FIND(only_by_link)(6));
	printf("errno=%d\n", errno);
	return 0;
}
