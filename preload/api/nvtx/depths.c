/* A thread's depths in the named NVTX domains. */
#include "common/buffer.h"
#include "preload/api/nvtx/nvtx.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

struct depth_page {
	uint32_t depths[CHANNEL_LIMIT];
	bool spared;
};

__thread struct nvtx_depths nvtx_depths __attribute__((tls_model("initial-exec")));

static pthread_key_t exit_key;
static bool has_exit_key;

static void thread_ends(void *value)
{
	struct depth_page *page = value;

	/* It stays for one round of destructors, since the program's own may still pop. */
	if (!page->spared) {
		page->spared = true;
		pthread_setspecific(exit_key, page);
		return;
	}
	nvtx_depths.of_domains = NULL;
	munmap(page, sizeof(*page));
}

static void create_exit_key(void)
{
	has_exit_key = !pthread_key_create(&exit_key, thread_ends);
}

void nvtx_map_depths(void)
{
	static pthread_once_t key_once = PTHREAD_ONCE_INIT;
	int saved_errno = errno;
	struct depth_page *page = memory_map(sizeof(*page));

	if (page) {
		nvtx_depths.of_domains = page->depths;
		pthread_once(&key_once, create_exit_key);
		if (has_exit_key)
			pthread_setspecific(exit_key, page);
	}
	errno = saved_errno;
}
