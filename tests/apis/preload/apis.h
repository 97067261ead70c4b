/* Hides the product's list on the include path, so the hook is built with none of the product's APIs. */
#include "tests/apis/signatures.h"
