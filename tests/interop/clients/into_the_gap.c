/* Makes the next small library land between the loader's code and its data, as it does on RHEL 8's kernel. */
#include <link.h>
#include <stddef.h>
#include <sys/mman.h>

static __attribute__((constructor)) void fill_what_lies_above(void)
{
	while ((ElfW(Addr))mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) >
	       _r_debug.r_ldbase + (2 << 20))
		;
}
