/* The mock as a release from 2.7 on, which has the new std::string and tells its version: TORCH_MOCK_MINOR.
 */
#define INPUTS_AT 208
#define STRING_SYMBOL "_ZN2at11show_configB5cxx11Ev"
#include "torch_mock.c" /* NOLINT(bugprone-suspicious-include) */

uint64_t aoti_torch_abi_version(void);

uint64_t aoti_torch_abi_version(void)
{
	return 2ULL << 56 | strtoull(getenv("TORCH_MOCK_MINOR") ?: "8", NULL, 10) << 48 | 1ULL << 40;
}
