// SPDX-License-Identifier: GPL-2.0
/*
 * usage: lockers types|deadlock|life
 *
 * types     has a thread wait once for each kind of user lock, the condition variable longest
 * deadlock  has two threads wait for each other for good, and says so
 * life      runs, sleeps and competes for its CPU; prints that thread's tid, lifetime and run delay
 */
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define HOLD_US 150000
#define FUTEX_WAITV 449
#define NAMED __attribute__((noipa))

static pthread_mutex_t cart_lock = PTHREAD_MUTEX_INITIALIZER,
		       stock_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t pi_lock, shared_lock, *heap_lock;
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t work_came = PTHREAD_COND_INITIALIZER;
static sem_t tickets;
static uint32_t bare_word;
static struct {
	char before[256];
	pthread_mutex_t lock;
} shop;

static void check(bool ok)
{
	if (!ok) {
		perror("lockers");
		exit(1);
	}
}

static long long nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static pthread_t spawn(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	check(!pthread_create(&thread, NULL, function, argument));
	return thread;
}

static NAMED void *add_item(void *mutex)
{
	check(!pthread_mutex_lock(mutex) && !pthread_mutex_unlock(mutex));
	return NULL;
}

static NAMED void *look_up(void *rwlock)
{
	check(!pthread_rwlock_rdlock(rwlock) && !pthread_rwlock_unlock(rwlock));
	return NULL;
}

static NAMED void *take_ticket(void *semaphore)
{
	check(!sem_wait(semaphore));
	return NULL;
}

static NAMED void *await_work(void *condition)
{
	pthread_mutex_lock(&stock_lock);
	check(!pthread_cond_wait(condition, &stock_lock));
	pthread_mutex_unlock(&stock_lock);
	return NULL;
}

/* An older kernel has only the plain call. */
static NAMED void *await_word(void *word)
{
	uint64_t waiter[] = { 0, (uintptr_t)word, 2 /* 32 bits */ };

	if (syscall(FUTEX_WAITV, waiter, 1, 0, NULL, 0) < 0)
		check(!syscall(SYS_futex, word, FUTEX_WAIT, 0, NULL));
	return NULL;
}

static NAMED void *dawdle(void *unused)
{
	check(!usleep(HOLD_US));
	return unused;
}

static NAMED void check_out(pthread_mutex_t *mutex)
{
	check(!pthread_mutex_unlock(mutex));
}

static void make_mutex(pthread_mutex_t *mutex, int protocol, int sharing)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, protocol);
	pthread_mutexattr_setpshared(&attributes, sharing);
	check(!pthread_mutex_init(mutex, &attributes));
}

static NAMED void types(void)
{
	pthread_mutex_t *mutexes[] = { &cart_lock, &pi_lock, &shared_lock, &shop.lock,
				       heap_lock = calloc(1, sizeof(*heap_lock)) };
	pthread_t idler = spawn(await_work, &work_came);

	make_mutex(&pi_lock, PTHREAD_PRIO_INHERIT, PTHREAD_PROCESS_PRIVATE);
	make_mutex(&shared_lock, PTHREAD_PRIO_NONE, PTHREAD_PROCESS_SHARED);
	sem_init(&tickets, false, 0);
	for (size_t i = 0; i < sizeof(mutexes) / sizeof(*mutexes); i++) {
		pthread_mutex_lock(mutexes[i]);
		spawn(add_item, mutexes[i]);
	}
	pthread_rwlock_wrlock(&index_lock);
	spawn(look_up, &index_lock);
	spawn(take_ticket, &tickets);
	spawn(await_word, &bare_word);
	usleep(4 * HOLD_US);
	for (size_t i = 0; i < sizeof(mutexes) / sizeof(*mutexes); i++)
		check_out(mutexes[i]);
	pthread_rwlock_unlock(&index_lock);
	sem_post(&tickets);
	syscall(SYS_futex, &bare_word, FUTEX_WAKE, 1);
	check(!pthread_join(spawn(dawdle, NULL), NULL));
	pthread_cond_signal(&work_came);
	pthread_join(idler, NULL);
}

static pthread_barrier_t both;

static NAMED void *restock(void *unused)
{
	prctl(PR_SET_NAME, "restocker");
	pthread_mutex_lock(&stock_lock);
	pthread_barrier_wait(&both);
	check(!pthread_rwlock_rdlock(&index_lock));
	return unused;
}

static NAMED void deadlock(void)
{
	pthread_barrier_init(&both, NULL, 2);
	pthread_rwlock_wrlock(&index_lock);
	spawn(restock, NULL);
	pthread_barrier_wait(&both);
	puts("stuck");
	fflush(stdout);
	check(!pthread_mutex_lock(&stock_lock));
}

static NAMED void *compute(void *unused)
{
	for (long long end = nanoseconds() + 1000000000; nanoseconds() < end;) {
		for (volatile int i = 0; i < 10000; i++)
			;
	}
	return unused;
}

static void *rival(void *unused)
{
	prctl(PR_SET_NAME, "rival");
	return compute(unused);
}

static long long run_delay(void)
{
	FILE *counts = fopen("/proc/thread-self/schedstat", "r");
	long long delay = 0;

	check(counts && fscanf(counts, "%*d %lld", &delay) == 1);
	fclose(counts);
	return delay;
}

static void *live(void *unused)
{
	long long born = nanoseconds(), before = run_delay();
	pthread_t other;

	prctl(PR_SET_NAME, "subject");
	/* So that it queues behind its rival when it wakes, and does not preempt it. */
	check(!sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){}));
	compute(NULL);
	other = spawn(rival, NULL);
	for (int i = 0; i < 5; i++)
		usleep(2000);
	compute(NULL);
	pthread_join(other, NULL);
	usleep(1000000);
	printf("%d %lld %lld\n", gettid(), nanoseconds() - born, run_delay() - before);
	return unused;
}

int main(int argc, char **argv)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	check(argc == 2 && !sched_setaffinity(0, sizeof(cpus), &cpus));
	if (!strcmp(argv[1], "types"))
		types();
	else if (!strcmp(argv[1], "deadlock"))
		deadlock();
	else
		pthread_join(spawn(live, NULL), NULL);
	return 0;
}
