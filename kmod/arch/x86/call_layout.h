/* SPDX-License-Identifier: GPL-2.0 */
/* The offsets that stubs.S uses. direct.c checks them against the structures. */
#ifndef ST_CALL_LAYOUT_H
#define ST_CALL_LAYOUT_H

#define ST_CALL_ARGS 0
#define ST_CALL_RESULT 48
#define ST_CALL_BP 56
#define ST_CALL_EXPIRED 80
#define ST_CALL_PHASE 81
#define ST_CALL_SIZE 160

#define ST_STAMP_CALL 0
#define ST_STAMP_SUBJECT 8
#define ST_STAMP_WORD 16
#define ST_STAMP_VALUE 24
#define ST_STAMP_CYCLES 32

#define ST_SAMPLER_SIZE 64
#define ST_SAMPLING_STUBS 10

/* A lock's slot in st_interest is the top bits of its low word times the factor. */
#define ST_INTEREST_FACTOR 0x61c88647
#define ST_INTEREST_BITS 12

#endif
