/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The generic netlink protocol of samptrace.ko.
 *
 * Every command needs CAP_SYS_ADMIN in the initial user namespace, because the
 * answers hold kernel addresses and other users' activity. The family exists
 * in the initial network namespace only. Unknown attributes are refused. A
 * refusal changes nothing, and its extended ack says why (on 6.1, dumps get
 * the error number alone).
 *
 * Later releases add commands, attributes and enum values, and change none.
 */
#ifndef SAMPTRACE_NETLINK_H
#define SAMPTRACE_NETLINK_H

#define SAMPTRACE_GENL_NAME "samptrace"
#define SAMPTRACE_GENL_VERSION 1

#define SAMPTRACE_MAX_RATE 1000000
#define SAMPTRACE_DEFAULT_RATE 128
#define SAMPTRACE_MAX_WATCHES 8
#define SAMPTRACE_MAX_FILTERS 32 /* of each kind */
#define SAMPTRACE_MAX_ALLOCATORS 256 /* in a request */
#define SAMPTRACE_MAX_WATCHED_ALLOCATORS 4096
#define SAMPTRACE_MAX_FUNCTIONS 16 /* for the totals or a watch, and twice as many in all */
#define SAMPTRACE_MAX_FUNCTION_NAME 127
#define SAMPTRACE_MAX_TRACEPOINTS 256 /* for the totals, and as many for a watch */
#define SAMPTRACE_MAX_KEPT_TARGETS 512 /* that the totals have had since the reset */
#define SAMPTRACE_MIN_BUFFER (512 << 10)
#define SAMPTRACE_MAX_BUFFER (256 << 20)
#define SAMPTRACE_DEFAULT_BUFFER (8 << 20)
#define SAMPTRACE_MAX_USER_STACK (60 << 10)
#define SAMPTRACE_MIN_SLOW_NS 100000
#define SAMPTRACE_MAX_TAKES 100000

/*
 * Every probe, as X(number, name). They count from 0, so a new one goes last. Each half makes its
 * table of probes from this list, and does not link unless every one is described there.
 */
/* clang-format off */
#define SAMPTRACE_EACH_PROBE(X) \
	X(SAMPTRACE_PROBE_SPINLOCK, spinlock) /* also the waits for rqspinlocks */ \
	X(SAMPTRACE_PROBE_RWLOCK, rwlock) \
	X(SAMPTRACE_PROBE_MUTEX, mutex) /* also the waits for the sleeping locks without a probe */ \
	X(SAMPTRACE_PROBE_RWSEM, rwsem) /* also the waits for per-CPU rwsems and VMAs */ \
	X(SAMPTRACE_PROBE_MMAP, mmap) \
	X(SAMPTRACE_PROBE_MALLOC, malloc) /* only in a watch */ \
	X(SAMPTRACE_PROBE_HOLD, hold) /* follows the lock probes' samples, whatever its rate */ \
	X(SAMPTRACE_PROBE_SWITCH, switch) \
	X(SAMPTRACE_PROBE_SYSCALL, syscall) \
	X(SAMPTRACE_PROBE_FUNC, func) /* with SAMPTRACE_ATTR_FUNCTION */ \
	X(SAMPTRACE_PROBE_WAIT, wait) /* the waits of all four lock probes, without their samples */ \
	X(SAMPTRACE_PROBE_TRACEPOINT, tracepoint) /* with SAMPTRACE_ATTR_TARGET */ \
	X(SAMPTRACE_PROBE_FUTEX, futex) /* only in a watch, where it adds to the switch probe's records */ \
	X(SAMPTRACE_PROBE_ONCPU, oncpu) /* only in a watch */ \
	X(SAMPTRACE_PROBE_FAULT, fault) /* only in a watch */ \
	X(SAMPTRACE_PROBE_KMALLOC, kmalloc) /* only in a watch */

/* The module's stubs take the list, and nothing after it. */
#ifndef __ASSEMBLER__

#define SAMPTRACE_PROBE_NUMBER(number, name) number,
enum samptrace_probe {
	SAMPTRACE_EACH_PROBE(SAMPTRACE_PROBE_NUMBER)
	SAMPTRACE_PROBES
};
/* clang-format on */

/* A set of probes has 64 bits, of which bit n stands for probe n. */
#define SAMPTRACE_MAX_PROBES 64
#define SAMPTRACE_PROBE_BIT(probe) (1ull << (probe))

#define SAMPTRACE_LOCK_PROBES 0xfu
#define SAMPTRACE_DEFAULT_PROBES (SAMPTRACE_LOCK_PROBES | 1u << SAMPTRACE_PROBE_MMAP)

/**
 * enum samptrace_command - attribute names are without SAMPTRACE_ATTR_
 *
 * @SAMPTRACE_CMD_GET_STATUS: Replies with RELEASE, TIME, RESET_TIME, DURATION, CPU_BUDGET,
 *	a PROBE for each probe, and a WATCH for each watch. What a WATCH holds is
 *	also there by itself for one of them: the socket's, else one of the sending
 *	process's, else the oldest. The probes' WATCH_* attributes are about that one.
 *
 * @SAMPTRACE_CMD_SET_RATE: Takes RATE and, optionally, PROBES. Arms the probes,
 *	which then add to the totals; rate 0 disarms them. Other probes stay as
 *	they are. Without PROBES it means those now armed or, if there are none,
 *	those of SAMPTRACE_DEFAULT_PROBES that have no OBSTACLE.
 *
 *	With the func probe, each FUNCTION is added to those armed or, at rate 0,
 *	taken from them; rate 0 without any takes all. They share one rate. Where
 *	functions share a name, the first is meant. A TARGET can stand in the place
 *	of a FUNCTION, to have its arguments or its time.
 *
 *	With the tracepoint probe, the same goes for each TARGET, but each has a rate
 *	of its own. Without any TARGET, RATE is for all that are armed.
 *
 *	What is armed already keeps its arguments, unless the request gives it others.
 *
 * @SAMPTRACE_CMD_RESET: Zeroes the totals.
 *
 * @SAMPTRACE_CMD_GET_TOTALS: A dump. Each message has one RECORDS, with rows of
 *	the totals. Several rows may have the same key. A reset during the dump ends it
 *	with EAGAIN, and so may the removal of cgroups if it takes over 2 s.
 *
 * @SAMPTRACE_CMD_GET_WAITS: A dump. Each message has one RECORDS, with the
 *	waits in progress. To the watcher, it gives those that pass its filters.
 *
 * @SAMPTRACE_CMD_WATCH: Takes PROBES and, optionally, RATE, BUFFER_SIZE,
 *	USER_STACK_SIZE, SAMPLE_STACKS, SLOW, OWN_DIRECTORY, FOLLOW and the FILTER_* attributes.
 *	Sends the probes' events to the relay files samptrace/cpuN in debugfs or,
 *	with OWN_DIRECTORY, samptrace/PORT/cpuN, where PORT is the socket's,
 *	which only the sending process may open. A read returns whole records or
 *	parts of them, in order, and 0 when there are none. A CPU that comes
 *	online gets its file then.
 *
 *	Without RATE, a probe keeps the rate it is armed at, or else runs at
 *	SAMPTRACE_DEFAULT_RATE. A task must pass every kind of filter that is
 *	given. A watch's rate, filters and probes have no effect on the totals, nor
 *	on other watches. A new task that reuses a pid or a tid of the
 *	filters does not pass, but a new cgroup at the path of one of theirs does.
 *
 *	The malloc probe needs FOLLOW or a filter, and an ALLOCATOR for each
 *	function to be probed. With MAPPED_PORT, SAMPTRACE_CMD_MAPPED tells of files
 *	that may have more. The func and tracepoint probes need a FUNCTION or a
 *	TARGET for each.
 *
 *	Sent again by the watcher, with RATE alone, it changes the watch's rate.
 *
 *	The watch ends when its socket is closed, and leaves no setting behind.
 *	There are up to SAMPTRACE_MAX_WATCHES: one for a socket, and one without
 *	OWN_DIRECTORY. Another gets EBUSY.
 *
 * @SAMPTRACE_CMD_FREEZE: Stops the sender's watch from writing, so that its files
 *	can be drained against final counts. Replies like GET_STATUS.
 *
 * @SAMPTRACE_CMD_GET_SYMBOL: Takes ADDRESS. Replies with NAME, OFFSET and, for
 *	a module's symbol, MODULE; or fails with ENOENT.
 *
 * @SAMPTRACE_CMD_GET_CACHE: Takes CACHE. Replies with NAME and OBJECT_SIZE; or
 *	fails with ENOENT.
 *
 * @SAMPTRACE_CMD_STOP: Disarms every probe, freezes the watches whoever has them, and
 *	takes every hook away. A watcher can still drain its files, and learns
 *	of the stop from WATCH_END. Replies like GET_STATUS.
 *
 * @SAMPTRACE_CMD_TAKE_LOCK: Takes LOCK_TYPE, COUNT and, optionally, CONTENDED.
 *	The sender's thread takes and releases one of the module's own locks, whose
 *	symbols start with st_test_, COUNT times. Replies with CYCLES.
 *
 *	With CONTENDED, another thread takes the lock before each turn. The sender
 *	then waits every time for a mutex or an rwsem. It waits for the other types
 *	unless it is held up on the way, and needs a second CPU or fails with ENODEV.
 *
 * @SAMPTRACE_CMD_ADD_ALLOCATORS: For any socket of a watcher that has given
 *	MAPPED_PORT. Takes any number of ALLOCATORs and, optionally, a TICKET, whose
 *	thread then runs on. Unlike the other commands, one that is refused at some
 *	ALLOCATOR keeps those before it, and lets the thread go.
 *
 * @SAMPTRACE_CMD_MAPPED: From the module, to MAPPED_PORT. Has TID, INODE and
 *	TICKET. That thread is in a process that passes the filters, and has mapped code
 *	from a file for which no ticket has come back. It waits for this one to, unless
 *	the watcher sends nothing for 5 s, which WATCH_UNSEEN then reports.
 *
 * @SAMPTRACE_CMD_GET_TARGETS: A dump. Each message has one RECORDS, with the targets
 *	that the totals have had since the reset, and those of the sender's watch. A
 *	process without a watch gets those of all, and of some that have ended.
 *
 * @SAMPTRACE_CMD_GET_CGROUP_TOTALS: As GET_TOTALS, with a cgroup in each row's header,
 *	and with the rows that have SAMPTRACE_RECORD_CGROUP_ONLY. The names of those
 *	cgroups come last.
 *
 * @SAMPTRACE_CMD_SNAPSHOT: Takes, optionally, PROBES, BEGAN_AFTER and BEGAN_BY. Writes to
 *	the sending process's watch the lock waits, the system calls and the absences from the CPU
 *	that have not ended, as records with SAMPTRACE_RECORD_SNAPSHOT. They come again
 *	once they have. Without BEGAN_BY, the threads that have been asleep since before the watch
 *	come too, as they do when it is frozen, and so do the fault probe's censuses.
 */
enum samptrace_command {
	SAMPTRACE_CMD_UNSPEC,
	SAMPTRACE_CMD_GET_STATUS,
	SAMPTRACE_CMD_SET_RATE,
	SAMPTRACE_CMD_RESET,
	SAMPTRACE_CMD_GET_TOTALS,
	SAMPTRACE_CMD_GET_WAITS,
	SAMPTRACE_CMD_WATCH,
	SAMPTRACE_CMD_FREEZE,
	SAMPTRACE_CMD_GET_SYMBOL,
	SAMPTRACE_CMD_GET_CACHE,
	SAMPTRACE_CMD_STOP,
	SAMPTRACE_CMD_TAKE_LOCK,
	SAMPTRACE_CMD_ADD_ALLOCATORS,
	SAMPTRACE_CMD_MAPPED,
	SAMPTRACE_CMD_GET_TARGETS,
	SAMPTRACE_CMD_GET_CGROUP_TOTALS,
	SAMPTRACE_CMD_SNAPSHOT,
};

enum samptrace_attr {
	SAMPTRACE_ATTR_UNSPEC,
	SAMPTRACE_ATTR_PAD,
	SAMPTRACE_ATTR_RELEASE, /* string: the module's version */
	SAMPTRACE_ATTR_TIME, /* u64: now */
	SAMPTRACE_ATTR_DURATION, /* u64: ns with a probe armed, since the reset */
	SAMPTRACE_ATTR_PROBE, /* nest of enum samptrace_probe_attr; repeats */
	SAMPTRACE_ATTR_WATCHER, /* u32: pid */
	SAMPTRACE_ATTR_WATCH_START, /* u64: when the watch began to write */
	SAMPTRACE_ATTR_WATCH_END, /* u64: when it was frozen, or 0 */
	SAMPTRACE_ATTR_PRODUCED, /* u64: records, the dropped ones included */
	SAMPTRACE_ATTR_DROPPED, /* u64: records that found a buffer full */
	SAMPTRACE_ATTR_MISSED, /* u64: events that the watch's probes could not take */
	SAMPTRACE_ATTR_RATE, /* u32: up to SAMPTRACE_MAX_RATE */
	SAMPTRACE_ATTR_PROBES, /* u32 or u64: a set of probes */
	SAMPTRACE_ATTR_RECORDS, /* binary: see samptrace_record.h */
	SAMPTRACE_ATTR_BUFFER_SIZE, /* u32: bytes for each CPU */
	SAMPTRACE_ATTR_USER_STACK_SIZE, /* u32: bytes to copy; by default none */
	SAMPTRACE_ATTR_SAMPLE_STACKS, /* flag: stacks for uncontended samples too */
	SAMPTRACE_ATTR_FOLLOW, /* u32: only this process and its future descendants */
	SAMPTRACE_ATTR_FILTER_PIDS, /* array of u32 */
	SAMPTRACE_ATTR_FILTER_TIDS, /* array of u32 */
	SAMPTRACE_ATTR_FILTER_COMMS, /* array of char[16]: of the thread or its process */
	SAMPTRACE_ATTR_FILTER_CGROUPS, /* array of u64: cgroup2 ids, with their descendants */
	SAMPTRACE_ATTR_ADDRESS, /* u64 */
	SAMPTRACE_ATTR_NAME, /* string */
	SAMPTRACE_ATTR_OFFSET, /* u64: from the start of the symbol */
	SAMPTRACE_ATTR_MODULE, /* string */
	SAMPTRACE_ATTR_CACHE, /* u32: samptrace_lock_key.id */
	SAMPTRACE_ATTR_OBJECT_SIZE, /* u32 */
	SAMPTRACE_ATTR_ALLOCATOR, /* nest of enum samptrace_allocator_attr; repeats */
	SAMPTRACE_ATTR_FUNCTION, /* string: "name" or "module:name"; repeats */
	SAMPTRACE_ATTR_CPU_BUDGET, /* u32: percent of a CPU for sampling, or 0 for no limit */
	SAMPTRACE_ATTR_LOCK_TYPE, /* u32: enum samptrace_lock_type, of those that have samples */
	SAMPTRACE_ATTR_COUNT, /* u32: from 1 to SAMPTRACE_MAX_TAKES */
	SAMPTRACE_ATTR_CONTENDED, /* flag */
	SAMPTRACE_ATTR_CYCLES, /* u64: of the cycle counter, for all the turns */
	SAMPTRACE_ATTR_MAPPED_PORT, /* u32: of a generic netlink socket */
	SAMPTRACE_ATTR_TID, /* u32 */
	SAMPTRACE_ATTR_INODE, /* u64: its number, which an overlay may show as another */
	SAMPTRACE_ATTR_TICKET, /* u64 */
	/* binary: struct samptrace_target, up to the end of its last argument; repeats */
	SAMPTRACE_ATTR_TARGET,
	SAMPTRACE_ATTR_OWN_DIRECTORY, /* flag */
	/* nest of WATCHER, PROBES, RATE, WATCH_START, WATCH_END, PRODUCED, DROPPED and MISSED; repeats */
	SAMPTRACE_ATTR_WATCH,
	SAMPTRACE_ATTR_RESET_TIME, /* u64: of the latest reset, or of the module's loading */
	SAMPTRACE_ATTR_BEGAN_AFTER, /* u64: a time */
	SAMPTRACE_ATTR_BEGAN_BY, /* u64: likewise */
	SAMPTRACE_ATTR_SLOW, /* u32: ns, from which every call and absence is taken */
	SAMPTRACE_ATTR_END
};

enum samptrace_allocator_attr {
	SAMPTRACE_ALLOCATOR_ATTR_UNSPEC,
	SAMPTRACE_ALLOCATOR_ATTR_FD, /* u32: the sender's descriptor for a 64-bit binary */
	SAMPTRACE_ALLOCATOR_ATTR_OFFSET, /* u64: in the file, of the first instruction */
	SAMPTRACE_ALLOCATOR_ATTR_FUNCTION, /* u32: enum samptrace_allocator */
	/* flag: like glibc's, it calls malloc for realloc(NULL) and for small alignments */
	SAMPTRACE_ALLOCATOR_ATTR_DELEGATES,
	/* u32: of its code. With this, a request that it passes on to another is counted once. */
	SAMPTRACE_ALLOCATOR_ATTR_LENGTH,
	/* flag: learn the address of each sample, by a return probe. No exception may leave it. */
	SAMPTRACE_ALLOCATOR_ATTR_RESULT,
	SAMPTRACE_ALLOCATOR_ATTR_END
};

enum samptrace_probe_attr {
	SAMPTRACE_PROBE_ATTR_UNSPEC,
	SAMPTRACE_PROBE_ATTR_PAD,
	SAMPTRACE_PROBE_ATTR_ID, /* u32: enum samptrace_probe */
	SAMPTRACE_PROBE_ATTR_RATE, /* u32: as armed, or 0 */
	/* u32: in force for the sender's watch, or else the finest for any; the guard may raise it */
	SAMPTRACE_PROBE_ATTR_CURRENT_RATE,
	SAMPTRACE_PROBE_ATTR_MIN_RATE, /* u32: behind the totals; 0 if it has none */
	SAMPTRACE_PROBE_ATTR_MAX_RATE, /* u32: likewise */
	SAMPTRACE_PROBE_ATTR_DURATION, /* u64: ns armed, since the reset */
	SAMPTRACE_PROBE_ATTR_EVENTS, /* u64: samples and waits, since the reset */
	SAMPTRACE_PROBE_ATTR_MISSED, /* u64: events it could not take, since the reset */
	SAMPTRACE_PROBE_ATTR_HOOK, /* nest of enum samptrace_hook_attr; repeats */
	/* u32: the highest rate that the overhead guard has set since the reset, or 0 */
	SAMPTRACE_PROBE_ATTR_GUARD_RATE,
	SAMPTRACE_PROBE_ATTR_WATCH_GUARD_RATE, /* u32: likewise, during the watch */
	SAMPTRACE_PROBE_ATTR_OBSTACLE, /* string: why this kernel cannot have the probe */
	/* string: events that the totals lack, in a number that is not known, and why; repeats */
	SAMPTRACE_PROBE_ATTR_UNSEEN,
	SAMPTRACE_PROBE_ATTR_WATCH_UNSEEN, /* string: likewise, for the watch; repeats */
	/* string: why a lock probe has only waits on this kernel, and takes no samples */
	SAMPTRACE_PROBE_ATTR_WAITS_ONLY,
	/* u32: 1 if the totals have its waits from a time when only the wait probe was armed */
	SAMPTRACE_PROBE_ATTR_UNSAMPLED,
	SAMPTRACE_PROBE_ATTR_END
};

enum samptrace_hook_attr {
	SAMPTRACE_HOOK_ATTR_UNSPEC,
	SAMPTRACE_HOOK_ATTR_NAME, /* string: a function or a tracepoint */
	SAMPTRACE_HOOK_ATTR_METHOD, /* u32: enum samptrace_method */
	SAMPTRACE_HOOK_ATTR_END
};

enum samptrace_method {
	SAMPTRACE_METHOD_DETACHED,
	SAMPTRACE_METHOD_ABSENT, /* this kernel lacks it, or does not let it be traced */
	SAMPTRACE_METHOD_DIRECT,
	SAMPTRACE_METHOD_KPROBE,
	SAMPTRACE_METHOD_TRACEPOINT,
	SAMPTRACE_METHOD_FTRACE, /* a callback, on a kernel without direct calls */
};

#endif /* __ASSEMBLER__ */
#endif
