/* SPDX-License-Identifier: GPL-2.0 */
/* The offsets that each stubs.S uses. attach/direct.c checks them against the structures. */
#ifndef ST_CALL_LAYOUT_H
#define ST_CALL_LAYOUT_H

#define ST_CALL_ARGS 0
#define ST_CALL_RESULT 48
#define ST_CALL_BP 56
#define ST_CALL_SP 64
#define ST_CALL_QUICK 81
#define ST_CALL_EXPIRED 82
#define ST_CALL_PHASE 83
#define ST_CALL_STUB 84
#define ST_CALL_DATA 88
#define ST_CALL_SIZE 160

#define ST_STAMP_TICKS 0
#define ST_STAMP_RESULT 8

#define ST_SAMPLER_SIZE 64

/* The rows of st_stubs, in the order of stubs.S. Each probe has a countdown stub. */
#define ST_ALWAYS_STUB 0
#define ST_TRACKED_STUB 1
#define ST_SLEEP_STUB 2
#define ST_SWITCH_STUB 3
#define ST_MAP_STUB 4
#define ST_UNLOAD_STUB 5
#define ST_COUNTDOWN_STUB(probe) (6 + (probe))

/* A lock's slot in st_tracked is the top bits of its low word times the factor. */
#define ST_TRACKED_FACTOR 0x61c88647
#define ST_TRACKED_BITS 12

#endif
