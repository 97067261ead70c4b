/*
 * The C library's waits, and the calls that end them. After a row's parameters come the macro of pthread.c
 * that defines its wrapper, and that macro's arguments. The types are left open: all these are only passed
 * on.
 */
/* clang-format off */
#define PTHREAD_UNTIL (const void *, deadline)
#define PTHREAD_UNTIL_ON (int, clock)(const void *, deadline)
#define PTHREAD_CONDITION (void *, object)(void *, mutex)

#define PTHREAD_SLOTS(SLOT) \
	SLOT(pthread_mutex_lock,         int, (void *, object),                  WAIT, mutex, posix) \
	SLOT(pthread_mutex_timedlock,    int, (void *, object)PTHREAD_UNTIL,     WAIT, mutex, posix) \
	SLOT(pthread_mutex_clocklock,    int, (void *, object)PTHREAD_UNTIL_ON,  WAIT, mutex, posix) \
	SLOT(mtx_lock,                   int, (void *, object),                  WAIT, mutex, c11) \
	SLOT(mtx_timedlock,              int, (void *, object)PTHREAD_UNTIL,     WAIT, mutex, c11) \
	SLOT(pthread_mutex_unlock,       int, (void *, object),                  WAKE, mutex_release) \
	SLOT(mtx_unlock,                 int, (void *, object),                  WAKE, mutex_release) \
	SLOT(pthread_rwlock_rdlock,      int, (void *, object),                  WAIT, reading, posix) \
	SLOT(pthread_rwlock_timedrdlock, int, (void *, object)PTHREAD_UNTIL,     WAIT, reading, posix) \
	SLOT(pthread_rwlock_clockrdlock, int, (void *, object)PTHREAD_UNTIL_ON,  WAIT, reading, posix) \
	SLOT(pthread_rwlock_wrlock,      int, (void *, object),                  WAIT, writing, posix) \
	SLOT(pthread_rwlock_timedwrlock, int, (void *, object)PTHREAD_UNTIL,     WAIT, writing, posix) \
	SLOT(pthread_rwlock_clockwrlock, int, (void *, object)PTHREAD_UNTIL_ON,  WAIT, writing, posix) \
	SLOT(pthread_rwlock_unlock,      int, (void *, object),                  WAKE, rwlock_release) \
	SLOT(pthread_spin_init,          int, (void *, object)(int, shared),     BY_HAND,) \
	SLOT(pthread_spin_lock,          int, (void *, object),                  WAIT, spin, posix) \
	SLOT(pthread_spin_unlock,        int, (void *, object),                  WAKE, spin_release) \
	SLOT(pthread_cond_wait,          int, PTHREAD_CONDITION,                 CONDITION, posix) \
	SLOT(pthread_cond_timedwait,     int, PTHREAD_CONDITION PTHREAD_UNTIL,   CONDITION_OR_GIL, posix) \
	SLOT(pthread_cond_clockwait,     int, PTHREAD_CONDITION PTHREAD_UNTIL_ON, CONDITION, posix) \
	SLOT(cnd_wait,                   int, PTHREAD_CONDITION,                 CONDITION, c11) \
	SLOT(cnd_timedwait,              int, PTHREAD_CONDITION PTHREAD_UNTIL,   CONDITION, c11) \
	SLOT(pthread_cond_signal,        int, (void *, object),                  WAKE_OR_GIL, condition_signal) \
	SLOT(cnd_signal,                 int, (void *, object),                  WAKE, condition_signal) \
	SLOT(pthread_cond_broadcast,     int, (void *, object),                  WAKE, condition_broadcast) \
	SLOT(cnd_broadcast,              int, (void *, object),                  WAKE, condition_broadcast) \
	SLOT(sem_wait,                   int, (void *, object),                  WAIT, semaphore, in_errno) \
	SLOT(sem_timedwait,              int, (void *, object)PTHREAD_UNTIL,     WAIT, semaphore, in_errno) \
	SLOT(sem_clockwait,              int, (void *, object)PTHREAD_UNTIL_ON,  WAIT, semaphore, in_errno) \
	SLOT(sem_post,                   int, (void *, object),                  WAKE, semaphore_post) \
	SLOT(pthread_barrier_wait,       int, (void *, object),                  WAIT, barrier, posix) \
	SLOT(pthread_join,               int, (void *, object)(void *, value),   WAIT, join, posix) \
	SLOT(pthread_timedjoin_np,       int, (void *, object)(void *, value)PTHREAD_UNTIL, WAIT, join, posix) \
	SLOT(pthread_clockjoin_np,       int, (void *, object)(void *, value)PTHREAD_UNTIL_ON, WAIT, join, posix) \
	SLOT(thrd_join,                  int, (void *, object)(void *, value),   WAIT, join, c11) \
	SLOT(pthread_create,             int, (void *, thread)(void *, attributes)(void *, routine)(void *, argument), \
		CREATE, thread, attributes) \
	SLOT(thrd_create,                int, (void *, thread)(void *, routine)(void *, argument), CREATE, thread)

API(pthread, "pthread", CATEGORY_PTHREAD, ROUTE_SLOT,
	SLOTS(pthread, CATEGORY_PTHREAD, "", PTHREAD_SLOTS)
)
