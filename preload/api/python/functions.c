#include "preload/api/python/functions.h"

#include "common/settings.h"
#include "preload/api/python/calls.h"
#include "preload/api/python/modules.h"
#include "preload/record/channels.h"
#include "runtime/origin.h"
#include "runtime/say.h"

enum {
	FIRST_WITH_MONITORING = 12
};

/* There may never be a capture. If there is, it says what is wrong with a setting. */
static void take_setting(struct settings *settings, enum setting which, const char *variable)
{
	struct setting_problem problem;

	settings_apply(settings, which, origin_getenv(variable) ?: "", &problem);
}

void python_functions_attach(void)
{
	struct settings settings;

	settings_init(&settings);
	take_setting(&settings, SETTING_PYTHON_MODULES, SETTING_PREFIX "PYTHON_MODULES");
	take_setting(&settings, SETTING_PYTHON_IMPORTS, SETTING_PREFIX "PYTHON_IMPORTS");
	modules_choose(settings.python_modules);
	calls_show_imports = settings.python_imports;
	greenlets_look_for();
	if (!notes_try_prepare(hash_text(settings.python_modules, 0)) ||
	    !(py.minor >= FIRST_WITH_MONITORING ? monitoring_try_start() : frame_hook_try_start()))
		say("this Python has no place left for a tool such as ours, so its functions are not recorded");
}
