/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The records that the module hands to user space, through the per-CPU relay
 * files and through SAMPTRACE_CMD_GET_TOTALS.
 *
 * Records are in the machine's byte order, and their sizes are multiples of 8.
 * A reader steps by samptrace_header.size and skips the types it does not know.
 * Times are CLOCK_MONOTONIC nanoseconds. Pids belong to the initial namespace.
 */
#ifndef SAMPTRACE_RECORD_H
#define SAMPTRACE_RECORD_H

#include <linux/types.h>

#define SAMPTRACE_COMM_LEN 16
#define SAMPTRACE_MAX_FRAMES 32

/* A call that grows or shrinks an address space by this much is always taken. */
#define SAMPTRACE_LARGE_BYTES (1 << 20)

/* So is a request to an allocator for this much, the kernel's too. */
#define SAMPTRACE_LARGE_ALLOCATION (128 << 10)

/* So are a system call, those of the mmap probe too, and an absence from the CPU of this length. */
#define SAMPTRACE_SLOW_CALL_NS 10000000
#define SAMPTRACE_LONG_ABSENCE_NS 100000000

/*
 * The oncpu probe looks at each CPU about once in as many of these as its rate, or as the finest rate if
 * that is more. That number is a sample's weight. Its duration is the time that it stands for.
 */
#define SAMPTRACE_ONCPU_STEP_NS 80000
#define SAMPTRACE_ONCPU_FINEST 12

enum samptrace_record_type {
	SAMPTRACE_RECORD_LOCK_TOTAL = 1, /* struct samptrace_lock_total */
	SAMPTRACE_RECORD_MAP_TOTAL, /* struct samptrace_map_total */
	SAMPTRACE_RECORD_LOCK_SAMPLE, /* struct samptrace_lock_event: no wait was needed */
	SAMPTRACE_RECORD_LOCK_WAIT, /* struct samptrace_wait_event: a wait has ended */
	SAMPTRACE_RECORD_LOCK_WAITING, /* struct samptrace_lock_event: a wait goes on */
	SAMPTRACE_RECORD_MAP, /* struct samptrace_map_event */
	SAMPTRACE_RECORD_SPACE_END, /* struct samptrace_space_end */
	SAMPTRACE_RECORD_MODULE_GONE, /* header only: forget the names of addresses */
	SAMPTRACE_RECORD_MALLOC, /* struct samptrace_malloc_event */
	SAMPTRACE_RECORD_HOLD_TOTAL, /* struct samptrace_hold_total */
	SAMPTRACE_RECORD_LOCK_HOLD, /* struct samptrace_lock_event: a sampled hold has ended */
	SAMPTRACE_RECORD_LOCK_RELEASE, /* struct samptrace_lock_event: see there */
	SAMPTRACE_RECORD_RUN_TIME, /* struct samptrace_run_time */
	SAMPTRACE_RECORD_SWITCH, /* struct samptrace_switch_event */
	SAMPTRACE_RECORD_SWITCH_TOTAL, /* struct samptrace_timed_total */
	SAMPTRACE_RECORD_SYSCALL, /* struct samptrace_timed_event */
	SAMPTRACE_RECORD_SYSCALL_TOTAL, /* struct samptrace_timed_total */
	SAMPTRACE_RECORD_FUNC, /* struct samptrace_func_event */
	SAMPTRACE_RECORD_FUNC_TOTAL, /* struct samptrace_func_total */
	SAMPTRACE_RECORD_TARGET, /* struct samptrace_target_state */
	SAMPTRACE_RECORD_TRACEPOINT, /* struct samptrace_target_event */
	SAMPTRACE_RECORD_TRACEPOINT_TOTAL, /* struct samptrace_target_total */
	SAMPTRACE_RECORD_CALL, /* struct samptrace_target_event: of a function that is a target */
	SAMPTRACE_RECORD_CALL_TOTAL, /* struct samptrace_target_total */
	SAMPTRACE_RECORD_CGROUP, /* struct samptrace_cgroup */
	SAMPTRACE_RECORD_SLEEPER, /* struct samptrace_switch_event: asleep since before the watch */
	SAMPTRACE_RECORD_WAKE, /* struct samptrace_wake_event */
	SAMPTRACE_RECORD_ONCPU, /* struct samptrace_timed_event: see SAMPTRACE_ONCPU_STEP_NS */
	SAMPTRACE_RECORD_MALLOC_RESULT, /* struct samptrace_block_event: see SAMPTRACE_BLOCK_AWAITED */
	SAMPTRACE_RECORD_FREE, /* struct samptrace_block_event: a sampled block is no more */
	SAMPTRACE_RECORD_PROGRAM, /* struct samptrace_program */
	SAMPTRACE_RECORD_FAULT, /* struct samptrace_fault_event */
	SAMPTRACE_RECORD_PAGES_GONE, /* struct samptrace_block_event: by madvise() or by reclaim */
	SAMPTRACE_RECORD_RESIDENT, /* struct samptrace_resident */
	SAMPTRACE_RECORD_CENSUS, /* struct samptrace_census */
	SAMPTRACE_RECORD_KMALLOC, /* struct samptrace_kmalloc_event */
	SAMPTRACE_RECORD_KFREE, /* struct samptrace_block_event, without a space */
};

/* The user stack was left out, since the buffer was nearly full. */
#define SAMPTRACE_RECORD_STACK_SHED 0x1
/* Its event has not ended, and was asked for by SAMPTRACE_CMD_SNAPSHOT. */
#define SAMPTRACE_RECORD_SNAPSHOT 0x2
/*
 * Where the totals have no room for a key under a cgroup, its events are in two rows. One has the
 * key, and cgroup 0. The other has this flag, the cgroup, and the key of an overflow row, in which
 * the function or the target is kept; its cgroup is 0 if that found no room either.
 */
#define SAMPTRACE_RECORD_CGROUP_ONLY 0x4

/**
 * struct samptrace_header - the start of every record
 * @size: of the whole record, stacks included
 * @type: enum samptrace_record_type
 * @frames: how many kernel return addresses (__u64, innermost first) follow
 *	the fixed part
 * @fixed_size: where the fixed part ends; later releases may append fields.
 *	Whatever is left after the frames is a struct samptrace_user_stack.
 * @cpu: the CPU that wrote it
 * @flags: SAMPTRACE_RECORD_STACK_SHED and those after it
 * @sequence: counts this CPU's relay records from 0, dropped ones included,
 *	so that a gap is a loss; 0 in totals
 * @time: when its event ended, which for a wait can be 50 ms before it is
 *	written; 0 in totals
 * @cgroup: in its place, in the rows of SAMPTRACE_CMD_GET_CGROUP_TOTALS
 */
struct samptrace_header {
	__u32 size;
	__u8 type;
	__u8 frames;
	__u16 fixed_size;
	__u16 cpu;
	__u16 flags;
	__u32 sequence;
	union {
		__u64 time;
		__u64 cgroup;
	};
};

struct samptrace_task {
	__u32 pid;
	__u32 tid;
	__u64 cgroup; /* id in the cgroup2 hierarchy */
	char comm[SAMPTRACE_COMM_LEN]; /* not always terminated, and any bytes */
	char process_comm[SAMPTRACE_COMM_LEN];
};

/*
 * A cgroup has been made during the watch, and may be gone before its tasks' records are read. Or
 * the totals have rows with this id; several ids may then have one path. One that ends in
 * SAMPTRACE_REMOVED stands for cgroups that were below that place, and whose names are not kept.
 */
#define SAMPTRACE_REMOVED "(removed)"

struct samptrace_cgroup {
	struct samptrace_header header;
	__u64 id;
	char path[]; /* terminated, and as the initial cgroup namespace has it */
};

#define SAMPTRACE_USER_REGS 17
#define SAMPTRACE_USER_32BIT 0x1
/* If not 0, the bits of a return address from this one up may hold a signature. */
#define SAMPTRACE_USER_ADDRESS_BITS(flags) ((flags) >> SAMPTRACE_USER_ADDRESS_BITS_SHIFT & 0xff)
#define SAMPTRACE_USER_ADDRESS_BITS_SHIFT 8
/* How many struct samptrace_user_link end the data. */
#define SAMPTRACE_USER_LINKS(flags) ((flags) >> SAMPTRACE_USER_LINKS_SHIFT & 0xff)
#define SAMPTRACE_USER_LINKS_SHIFT 16
#define SAMPTRACE_MAX_USER_LINKS 64

/* A link of the chain of frame pointers that lies outside the copied stack. It is not aligned. */
struct samptrace_user_link {
	__u64 address;
	__u64 words[2]; /* there: the caller's frame pointer, and the return address */
};

/**
 * struct samptrace_user_stack - what is needed to unwind a task in user space
 * @regs: in DWARF's order. On x86-64, ax dx cx bx si di bp sp r8..r15 ip; on
 *	arm64, x16..x30 sp pc.
 * @flags: SAMPTRACE_USER_*
 * @size: of @data
 * @data: the stack, from sp upwards, and then the links
 */
struct samptrace_user_stack {
	__u64 regs[SAMPTRACE_USER_REGS];
	__u32 flags;
	__u32 size;
	__u8 data[];
};

/**
 * struct samptrace_sum - a sum of sampled values x, each taken 1 time in w
 * @samples: how many were taken
 * @exact: the sum of x where w was 1
 * @scaled: the sum of w * x for the others; the estimate is @exact + @scaled
 * @variance: the sum of w * (w - 1) * x * x, low word first
 */
struct samptrace_sum {
	__u64 samples;
	__u64 exact;
	__u64 scaled;
	__u64 variance[2];
};

enum samptrace_lock_type {
	SAMPTRACE_LOCK_SPINLOCK,
	SAMPTRACE_LOCK_RWLOCK_READ,
	SAMPTRACE_LOCK_RWLOCK_WRITE,
	SAMPTRACE_LOCK_MUTEX,
	SAMPTRACE_LOCK_RWSEM_READ,
	SAMPTRACE_LOCK_RWSEM_WRITE,
	/* The types from here on have their waits counted, but no samples. */
	SAMPTRACE_LOCK_RTMUTEX,
	SAMPTRACE_LOCK_SEMAPHORE,
	SAMPTRACE_LOCK_PCPU_SEM_READ,
	SAMPTRACE_LOCK_PCPU_SEM_WRITE,
	SAMPTRACE_LOCK_SOCKET, /* lock_sock() */
	SAMPTRACE_LOCK_PAGE, /* PG_locked, whether to take it or to see it released */
	SAMPTRACE_LOCK_BIT, /* wait_on_bit_lock(), as for a buffer; the address is the word's */
	SAMPTRACE_LOCK_VMA, /* a writer's wait for the readers, which has no address */
	SAMPTRACE_LOCK_RQSPINLOCK,
	SAMPTRACE_LOCK_TYPES
};

/* Where a lock lives, which says what samptrace_lock_key.id and .offset mean. */
enum samptrace_lock_home {
	SAMPTRACE_HOME_UNKNOWN,
	SAMPTRACE_HOME_STATIC, /* id: its address, for SAMPTRACE_CMD_GET_SYMBOL */
	SAMPTRACE_HOME_PERCPU, /* id: its address before a CPU's offset is added */
	SAMPTRACE_HOME_SLAB, /* id: for SAMPTRACE_CMD_GET_CACHE; offset: in the object */
	SAMPTRACE_HOME_NODE, /* offset: in struct pglist_data */
	SAMPTRACE_HOME_PAGE, /* offset: in struct page */
	SAMPTRACE_HOME_OVERFLOW, /* whatever found no room in the totals */
};

/* A class of locks, as one place in the code takes it. */
struct samptrace_lock_key {
	__u64 id;
	__u64 caller; /* the first return address outside the locking code */
	__u32 offset;
	__u16 home; /* enum samptrace_lock_home */
	__u16 type; /* enum samptrace_lock_type */
};

#define SAMPTRACE_LOCK_SLEPT 0x1 /* the waiter left the CPU */
#define SAMPTRACE_LOCK_ABORTED 0x2 /* the wait ended without the lock */
#define SAMPTRACE_LOCK_IN_INTERRUPT 0x4 /* the task only happened to be running */

/**
 * struct samptrace_lock_event - an acquisition, a wait, a hold or a release
 * @duration: of the wait or the hold, which ends at header.time
 * @weight: how many events this one stands for; 1 for waits
 * @stack_weight: how many events its stack stands for; 0 without a stack
 * @flags: SAMPTRACE_LOCK_*
 *
 * A release is reported while a watched task may be waiting for that lock. Of
 * its key, only the caller and the type are set. A hold's key has the caller
 * that took the lock, and its stack is the one that released it.
 */
struct samptrace_lock_event {
	struct samptrace_header header;
	struct samptrace_task task;
	struct samptrace_lock_key key;
	__u64 address;
	__u64 duration;
	__u32 weight;
	__u32 stack_weight;
	__u32 flags;
	__u32 reserved;
};

struct samptrace_wait_event {
	struct samptrace_lock_event lock;
	__u64 spun; /* with SAMPTRACE_LOCK_SLEPT, the part of the duration that was not asleep */
};

/**
 * struct samptrace_lock_total - one CPU's totals for a key
 * @address: of the one lock that the row covers, or 0 for the rest of its
 *	class. If any CPU has such a rest, rows by address are incomplete.
 * @uncontended: acquisitions that did not wait
 * @waits: waits that ended with the lock
 * @aborted: waits that ended without it; the times include them
 * @sleeps: waits that left the CPU, and @sleep_total the time that they slept
 */
struct samptrace_lock_total {
	struct samptrace_header header;
	struct samptrace_lock_key key;
	__u64 address;
	struct samptrace_sum uncontended;
	__u64 waits;
	__u64 aborted;
	__u64 wait_total;
	__u64 wait_min;
	__u64 wait_max;
	__u64 sleeps;
	__u64 sleep_total;
};

/* As struct samptrace_lock_total, for the sampled acquisitions' holds. */
struct samptrace_hold_total {
	struct samptrace_header header;
	struct samptrace_lock_key key;
	__u64 address;
	__u64 holds; /* the sum of their weights */
	struct samptrace_sum time;
	__u64 hold_min;
	__u64 hold_max;
};

#define SAMPTRACE_RUN_TIME_START 0x1

/**
 * struct samptrace_run_time - a thread's time on a CPU, since it was born
 * @flags: SAMPTRACE_RUN_TIME_START as a watch of locks begins; otherwise the
 *	thread is exiting, or the watch is ending
 */
struct samptrace_run_time {
	struct samptrace_header header;
	struct samptrace_task task;
	__u64 born;
	__u64 run_time;
	__u32 flags;
	__u32 reserved;
};

enum samptrace_map_call {
	SAMPTRACE_CALL_MMAP,
	SAMPTRACE_CALL_MUNMAP,
	SAMPTRACE_CALL_MREMAP,
	SAMPTRACE_CALL_BRK,
	SAMPTRACE_MAP_CALLS
};

#define SAMPTRACE_MAP_FILE 0x1 /* backed by a file */
#define SAMPTRACE_MAP_RESERVED 0x2 /* PROT_NONE */

/**
 * struct samptrace_map_event - a call that changes an address space
 * @space: names the address space until its SAMPTRACE_RECORD_SPACE_END
 * @address, @size: the range that the call mapped, in whole pages
 * @old_address, @old_size: the range that it unmapped, or moved to @address
 * @duration: of the call, which ends at header.time
 * @weight: how many calls this one stands for. 0 marks a call that was not
 *	sampled, and is reported since it may have ended a mapping that was.
 * @error: an errno; a failed call has empty ranges
 * @call: enum samptrace_map_call
 * @flags: SAMPTRACE_MAP_*
 */
struct samptrace_map_event {
	struct samptrace_header header;
	struct samptrace_task task;
	__u64 space;
	__u64 address;
	__u64 size;
	__u64 old_address;
	__u64 old_size;
	__u64 duration;
	__u32 weight;
	__u16 error;
	__u8 call;
	__u8 flags;
};

/* An address space is gone, by exit or by exec. The malloc and fault probes have these too. */
struct samptrace_space_end {
	struct samptrace_header header;
	__u64 space;
};

struct samptrace_process_key {
	char comm[SAMPTRACE_COMM_LEN];
	__u32 call; /* enum samptrace_map_call, or as samptrace_timed_event.syscall */
	__u16 cause; /* of switches */
	__u16 overflow; /* 1 in the row for whatever found no room */
};

/**
 * struct samptrace_map_total - one CPU's totals for a process and a call
 * @pid: or 0 for the other processes of that name. If any CPU has such a row,
 *	the rows by pid for that name are incomplete.
 */
struct samptrace_map_total {
	struct samptrace_header header;
	struct samptrace_process_key key;
	__u64 pid;
	struct samptrace_sum calls;
	struct samptrace_sum failed;
	struct samptrace_sum mapped;
	struct samptrace_sum unmapped;
	struct samptrace_sum time;
};

/* By their arguments. */
enum samptrace_allocator {
	SAMPTRACE_ALLOCATOR_MALLOC,
	SAMPTRACE_ALLOCATOR_CALLOC,
	SAMPTRACE_ALLOCATOR_REALLOC,
	SAMPTRACE_ALLOCATOR_MEMALIGN, /* and aligned_alloc */
	SAMPTRACE_ALLOCATOR_POSIX_MEMALIGN,
	SAMPTRACE_ALLOCATOR_VALLOC, /* and pvalloc */
	/* Records name these as realloc, memalign, malloc and malloc. */
	SAMPTRACE_ALLOCATOR_REALLOCARRAY,
	SAMPTRACE_ALLOCATOR_ALIGNED_NEW, /* the size, and then the alignment */
	SAMPTRACE_ALLOCATOR_STRDUP,
	SAMPTRACE_ALLOCATOR_STRNDUP,
	SAMPTRACE_ALLOCATOR_FREE,
	/* A library that samples inside the process calls these three. */
	SAMPTRACE_ALLOCATOR_PRELOADED, /* a struct samptrace_preload of zeroes, for the module to fill in */
	SAMPTRACE_ALLOCATOR_SAMPLED, /* the block or NULL, its size, and SAMPTRACE_SAMPLE() */
	SAMPTRACE_ALLOCATOR_SAMPLE_FREED, /* the block, and the flags of its free */
	SAMPTRACE_ALLOCATORS
};

struct samptrace_preload {
	__u32 rate;
	__u32 seed;
};

#define SAMPTRACE_SAMPLE(function, weight, flags) \
	((__u64)(function) << 48 | (__u64)(flags) << 32 | (weight))

/* Its thread's next SAMPTRACE_RECORD_MALLOC_RESULT, if that comes before another call, is for it. */
#define SAMPTRACE_BLOCK_AWAITED 0x1
#define SAMPTRACE_BLOCK_FOLLOWED 0x2 /* it is at the address, and its end will be reported */
#define SAMPTRACE_BLOCK_FAILED 0x4 /* the call gave no block */
/* In a free: realloc() has been given the block. If that fails, a free with KEPT takes it back. */
#define SAMPTRACE_BLOCK_HANDED_IN 0x8
#define SAMPTRACE_BLOCK_KEPT 0x10

/* A call to an allocator: as it begins or, from a library that samples, as it ends. */
struct samptrace_malloc_event {
	struct samptrace_header header;
	struct samptrace_task task;
	__u64 size;
	__u32 weight;
	__u32 function; /* enum samptrace_allocator */
	__u64 space; /* as in struct samptrace_map_event */
	__u64 address;
	__u32 flags; /* SAMPTRACE_BLOCK_* */
	__u32 reserved;
};

/* The type of the record says what has become of this memory. The last three are 0 unless it needs them. */
struct samptrace_block_event {
	struct samptrace_header header;
	__u64 space;
	__u64 address;
	__u64 size;
	__u32 tid;
	__u32 flags; /* SAMPTRACE_BLOCK_* */
};

/* In a watch that probes SAMPTRACE_ALLOCATOR_PRELOADED: a process has called that, or else exec. */
struct samptrace_program {
	struct samptrace_header header;
	struct samptrace_task task;
	__u32 is_preloaded;
	__u32 reserved;
};

/* A part of an address space. If @mask is not 0, only those sixty-fourths of it, from bit 0 up. */
struct samptrace_pages {
	__u64 address;
	__u64 size;
	__u64 mask;
};

enum samptrace_fault_type {
	SAMPTRACE_FAULT_ANON, /* the first touch of anonymous memory */
	SAMPTRACE_FAULT_FILE, /* or shared memory */
	SAMPTRACE_FAULT_COPY, /* on write */
	SAMPTRACE_FAULT_SWAP, /* or a page that is being moved */
	SAMPTRACE_FAULT_HUGE, /* an anonymous huge page, or one of hugetlbfs; always taken */
	SAMPTRACE_FAULT_ACCESS, /* the page was there: a first write to it, or NUMA balancing */
	SAMPTRACE_FAULT_TYPES
};

#define SAMPTRACE_FAULT_MAJOR 0x1
#define SAMPTRACE_FAULT_UNCOUNTED \
	0x2 /* it has failed, or is to be tried again: only its time counts */

/**
 * struct samptrace_fault_event - a page fault, of the task's own or for get_user_pages()
 * @pages: those that it has made resident for the first time, if any
 * @duration: it ends at header.time
 */
struct samptrace_fault_event {
	struct samptrace_header header;
	struct samptrace_task task;
	__u64 space;
	struct samptrace_pages pages;
	__u64 duration;
	__u32 weight;
	__u16 type; /* enum samptrace_fault_type */
	__u16 flags; /* SAMPTRACE_FAULT_* */
};

/* Pages that the census with this @serial has found, by rising address. They fill the fixed part. */
struct samptrace_resident {
	struct samptrace_header header;
	__u64 serial;
	struct samptrace_pages pages[];
};

#define SAMPTRACE_CENSUS_START 0x1 /* the watch begins */
#define SAMPTRACE_CENSUS_EXIT \
	0x2 /* the process exits. With neither, the watch ends or has a snapshot. */
#define SAMPTRACE_CENSUS_PARTIAL 0x4 /* not all of its pages could be looked at */
#define SAMPTRACE_CENSUS_OLDER 0x8 /* the process is older than the watch */
#define SAMPTRACE_CENSUS_FORKED 0x10 /* it has not called exec, so it has pages of its parent's */

/**
 * struct samptrace_census - the end of a list of all that a process has resident
 * @count: of the struct samptrace_pages that have been sent for it
 * @vm_size, @rss, @rss_anon: bytes, as /proc/PID/status has them
 * @flags: SAMPTRACE_CENSUS_*
 */
struct samptrace_census {
	struct samptrace_header header;
	struct samptrace_task task;
	__u64 space;
	__u64 serial;
	__u64 count;
	__u64 vm_size;
	__u64 rss;
	__u64 rss_anon;
	__u32 flags;
	__u32 reserved;
};

#define SAMPTRACE_NO_CACHE 0xffffffffu

/**
 * struct samptrace_kmalloc_event - the kernel has allocated an object, or pages
 * @address: of the object, or of the first struct page
 * @cache: for SAMPTRACE_CMD_GET_CACHE, or SAMPTRACE_NO_CACHE
 * @flags: SAMPTRACE_BLOCK_FOLLOWED, unless there was no room for that
 *
 * An object's stack starts with the caller, and that of pages inside the allocator.
 */
struct samptrace_kmalloc_event {
	struct samptrace_header header;
	struct samptrace_task task;
	__u64 address;
	__u64 size;
	__u32 weight;
	__u32 cache;
	__u32 is_pages;
	__u32 flags;
};

/* A system call is its number, with this bit for the table of i386 or of 32-bit Arm. */
#define SAMPTRACE_SYSCALL_32BIT 0x80000000u
#define SAMPTRACE_INVALID_SYSCALL 4095 /* for any number past it */
#define SAMPTRACE_NO_SYSCALL 0xffffffffu

/* Preempted and yield are what getrusage() calls involuntary. */
enum samptrace_cause {
	SAMPTRACE_CAUSE_OTHER,
	SAMPTRACE_CAUSE_PREEMPTED,
	SAMPTRACE_CAUSE_YIELD,
	SAMPTRACE_CAUSE_FUTEX,
	SAMPTRACE_CAUSE_DISK,
	SAMPTRACE_CAUSE_PIPE, /* or socket */
	SAMPTRACE_CAUSE_POLL,
	SAMPTRACE_CAUSE_SLEEP,
	SAMPTRACE_CAUSE_PAGE_FAULT,
	SAMPTRACE_CAUSE_LOCK,
	SAMPTRACE_CAUSE_EXIT,
	SAMPTRACE_CAUSE_IO_URING,
	SAMPTRACE_CAUSE_IDLE, /* a kernel thread without work */
	SAMPTRACE_CAUSE_CHILD,
	SAMPTRACE_CAUSE_SIGNAL,
	SAMPTRACE_CAUSE_SEMAPHORE, /* of System V */
	SAMPTRACE_CAUSE_FILE_LOCK,
	SAMPTRACE_CAUSE_STOPPED, /* by a signal or by a debugger */
	SAMPTRACE_CAUSE_FROZEN,
	SAMPTRACE_CAUSES
};

/* The task was still off the CPU, or in its call, when the watch ended or at a snapshot. */
#define SAMPTRACE_SWITCH_UNFINISHED 0x1
/* Most of its wait to run was for its cgroup's CPU quota. */
#define SAMPTRACE_SWITCH_THROTTLED 0x2
/* This kernel does not tell how long a task has waited to run. */
#define SAMPTRACE_SWITCH_UNSPLIT 0x4

/**
 * struct samptrace_timed_event - a system call, or the start of a switch event
 * @duration: of the call or of the time off the CPU, which ends at header.time
 * @error: the errno of a failed call
 * @cause: of a switch; enum samptrace_cause
 * @flags: SAMPTRACE_SWITCH_*
 */
struct samptrace_timed_event {
	struct samptrace_header header;
	struct samptrace_task task;
	__u64 duration;
	__u32 weight;
	__u32 syscall;
	__u16 error;
	__u16 cause;
	__u32 flags;
};

#define SAMPTRACE_WAKER_INTERRUPT 0xffffffffu

struct samptrace_waker {
	__u32 pid;
	__u32 tid; /* 0 if unknown, or SAMPTRACE_WAKER_INTERRUPT */
	char comm[SAMPTRACE_COMM_LEN];
};

/**
 * struct samptrace_futex - what a task waits for, if its watch has the futex probe
 * @address: in its process; of the first, with futex_waitv()
 * @operation: FUTEX_WAIT, FUTEX_LOCK_PI and so on, without their flags; or SAMPTRACE_FUTEX_OTHER
 * @value: that it expected there
 */
struct samptrace_futex {
	__u64 address;
	__u32 operation;
	__u32 value;
};

#define SAMPTRACE_FUTEX_OTHER 0xffffffffu

/**
 * struct samptrace_switch_event - a task left the CPU
 * @lock: for SAMPTRACE_CAUSE_LOCK
 * @slept_in: for SAMPTRACE_CAUSE_OTHER, the first return address outside the scheduler, or 0
 * @queued: the last part of the duration, for which it was ready to run
 * @ahead: the task whose place it then took; tid 0 if the CPU was idle
 * @futex: for SAMPTRACE_CAUSE_FUTEX
 * @switches: with SAMPTRACE_SWITCH_UNFINISHED, how many the task has had. Such a record's user
 *	stack has the registers alone. The rest can be read from the process, for as long as the
 *	task is asleep and has this count.
 */
struct samptrace_switch_event {
	struct samptrace_timed_event timed;
	struct samptrace_waker waker;
	struct samptrace_lock_key lock;
	__u64 slept_in;
	__u64 queued;
	struct samptrace_waker ahead;
	struct samptrace_futex futex;
	__u64 switches;
};

/**
 * struct samptrace_wake_event - @task wakes the thread @tid, whose switch event follows
 * @in_interrupt: @task only happened to be running, unless the stack shows that it is the one
 *	that raised a softirq
 */
struct samptrace_wake_event {
	struct samptrace_header header;
	struct samptrace_task task;
	__u32 tid;
	__u32 in_interrupt;
};

/**
 * struct samptrace_timed_total - as struct samptrace_map_total, for switches or for system calls
 * @slept_in: as in one of the row's switch events. If most of them agree, it is theirs.
 * @slept_in_lead: the module's own
 * @queued: of switches; without any sample if the kernel does not tell
 */
struct samptrace_timed_total {
	struct samptrace_header header;
	struct samptrace_process_key key;
	__u64 pid;
	struct samptrace_sum count;
	struct samptrace_sum failed;
	struct samptrace_sum time;
	__u64 time_max;
	__u64 slept_in;
	__u64 slept_in_lead;
	struct samptrace_sum queued;
};

struct samptrace_func_key {
	__u64 function; /* an address inside it, past its first byte */
	__u64 caller;
	__u64 overflow; /* 1 in the row for whatever found no room */
};

struct samptrace_func_event {
	struct samptrace_header header;
	struct samptrace_task task;
	struct samptrace_func_key key;
	__u32 weight;
	__u32 reserved;
};

struct samptrace_func_total {
	struct samptrace_header header;
	struct samptrace_func_key key;
	__u64 reserved;
	struct samptrace_sum calls;
};

#define SAMPTRACE_MAX_ARGUMENTS 6 /* that one target captures */
#define SAMPTRACE_MAX_TEXTS 2 /* among those */
#define SAMPTRACE_TEXT_SIZE 64
#define SAMPTRACE_MAX_STEPS 6
#define SAMPTRACE_TRACEPOINT_PARAMETERS 12
#define SAMPTRACE_FUNCTION_PARAMETERS 6

/* The module reads all but text alike. It keeps the names of code that is unloaded. */
enum samptrace_format {
	SAMPTRACE_FORMAT_NUMBER,
	SAMPTRACE_FORMAT_ENUM,
	SAMPTRACE_FORMAT_POINTER,
	SAMPTRACE_FORMAT_CODE,
	SAMPTRACE_FORMAT_TEXT,
	SAMPTRACE_FORMATS
};

#define SAMPTRACE_ARGUMENT_SIGNED 0x1
#define SAMPTRACE_ARGUMENT_BIG_ENDIAN 0x2
#define SAMPTRACE_ARGUMENT_KEY 0x4 /* the totals have a row for each value */
#define SAMPTRACE_ARGUMENT_SUMMED 0x8 /* the totals add it up; for one argument at most */

/**
 * struct samptrace_argument - the way from a parameter to a value
 * @name: the sender's own, terminated
 * @offsets: each step adds one to the word in hand, and reads at that address:
 *	the next pointer or, in the last step, the value
 * @index: of the parameter, from 0
 * @steps: 0 if the parameter holds the value
 * @size: the bytes that the last step reads: up to 8, or SAMPTRACE_TEXT_SIZE of text
 * @shift, @bits: where the value is in the word; not for text
 * @format: enum samptrace_format
 * @flags: SAMPTRACE_ARGUMENT_*
 */
struct samptrace_argument {
	char name[64];
	__u32 offsets[SAMPTRACE_MAX_STEPS];
	__u8 index;
	__u8 steps;
	__u8 size;
	__u8 shift;
	__u8 bits;
	__u8 format;
	__u16 flags;
};

/* Whether a function's calls are timed and, if so, which results are failures. */
enum samptrace_timing {
	SAMPTRACE_UNTIMED,
	SAMPTRACE_TIMED, /* none */
	SAMPTRACE_TIMED_INT, /* -4095 to -1 */
	SAMPTRACE_TIMED_LONG, /* likewise */
	SAMPTRACE_TIMED_POINTER, /* those, and NULL */
	SAMPTRACE_TIMINGS
};

/**
 * struct samptrace_target - a tracepoint or a function, and what to capture there
 * @rate: of a tracepoint, or 0 for the request's
 * @probe: SAMPTRACE_PROBE_TRACEPOINT or SAMPTRACE_PROBE_FUNC
 * @timing: enum samptrace_timing
 * @count: of @arguments
 * @name: terminated. A function's is as SAMPTRACE_ATTR_FUNCTION. A tracepoint's is
 *	"subsystem:name", of which the module looks at the second part.
 * @module: that it is in, or empty; terminated
 */
struct samptrace_target {
	__u32 rate;
	__u8 probe;
	__u8 timing;
	__u8 count;
	__u8 reserved;
	char name[128];
	char module[56];
	struct samptrace_argument arguments[SAMPTRACE_MAX_ARGUMENTS];
};

#define SAMPTRACE_TARGET_ARMED 0x1
#define SAMPTRACE_TARGET_WATCHED 0x2 /* it is a watch's, and not the totals' */
#define SAMPTRACE_TARGET_GONE 0x4 /* its module has been unloaded */

/**
 * struct samptrace_target_state - a target, since the reset or the start of its watch
 * @id: by which records name it; never used again
 * @flags: SAMPTRACE_TARGET_*
 * @rate: the latest in force. This and the next two are for tracepoints.
 * @max_rate: the highest at which an event may have been skipped; 1 if none was
 * @large: if not 0, no event was skipped whose summed argument, taken as unsigned, was this large
 * @duration: ns armed
 */
struct samptrace_target_state {
	struct samptrace_header header;
	__u32 id;
	__u32 flags;
	__u32 rate;
	__u32 max_rate;
	__u64 large;
	__u64 duration;
	__u64 samples;
	__u64 missed;
	struct samptrace_target target;
};

/**
 * struct samptrace_values - the arguments of one event
 * @unreadable: a bit for each argument
 * @numbers: one for each argument; a signed one has its sign extended
 * @texts: one for each argument that is text; not terminated if it is full
 */
struct samptrace_values {
	__u64 unreadable;
	__u64 numbers[SAMPTRACE_MAX_ARGUMENTS];
	char texts[SAMPTRACE_MAX_TEXTS][SAMPTRACE_TEXT_SIZE];
};

/**
 * struct samptrace_target_event - a tracepoint's event, or a call. Its fixed part ends
 * with the last text that the target has.
 * @caller: of the function, or of the one that has the tracepoint in it
 * @duration: of a timed call, which ends at header.time
 * @error: its errno; 0 for a NULL result
 */
struct samptrace_target_event {
	struct samptrace_header header;
	struct samptrace_task task;
	__u32 target;
	__u32 weight;
	__u64 caller;
	__u64 duration;
	__u32 failed;
	__u32 error;
	struct samptrace_values values;
};

struct samptrace_target_key {
	__u32 target;
	__u32 code; /* a bit for each argument that has SAMPTRACE_FORMAT_CODE */
	__u64 caller;
	__u64 overflow; /* 1 in the row for the callers that found no room */
};

#define SAMPTRACE_SUM_UNREADABLE 0x1 /* some values could not be read, and are left out */
#define SAMPTRACE_SUM_TOO_LARGE 0x2 /* it has outgrown 64 bits, and means nothing */

/**
 * struct samptrace_target_total - one CPU's totals for a target, a caller and its arguments
 * @hash: not 0 if @values has those with SAMPTRACE_ARGUMENT_KEY. A row without
 *	is for whichever values found no room.
 * @sums: of the summed argument: its values from 0 up, and the others negated
 * @sum_flags: SAMPTRACE_SUM_*
 */
struct samptrace_target_total {
	struct samptrace_header header;
	struct samptrace_target_key key;
	__u64 hash;
	struct samptrace_values values;
	struct samptrace_sum count;
	struct samptrace_sum sums[2];
	__u64 sum_flags;
	struct samptrace_sum failed;
	struct samptrace_sum time;
	__u64 time_max;
};

#endif
