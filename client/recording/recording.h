/* SPDX-License-Identifier: GPL-2.0 */
/* Recordings: a run and its events in a file. See docs/recording-format.md. */
#ifndef RECORDING_RECORDING_H
#define RECORDING_RECORDING_H

#include "model/event.h"
#include "model/run.h"

struct recording_writer;

/*
 * "-" is standard output. FIFOs and character devices are written as they are,
 * but terminals are refused; opening a FIFO waits for its reader. Otherwise the
 * result is a new file of mode 0600. With @force, that takes the place of an
 * existing file or symbolic link at the first checkpoint.
 */
struct recording_writer *recording_create(const char *path, bool force, GError **error);

/* Into a file that is open. The writer has its own descriptor. */
struct recording_writer *recording_create_on(int fd, const char *label);

/*
 * An error is kept for the next checkpoint. Events that come before the first
 * checkpoint are held in memory.
 */
void recording_write(struct recording_writer *writer, const struct event *event);

/* Likewise, into a recording of the part of a run that starts at @from. */
void recording_write_from(struct recording_writer *writer, const struct event *event,
			  uint64_t from);

/* Writes out everything so far, with @run as it stands. A failure is final. */
bool recording_checkpoint(struct recording_writer *writer, const struct run *run, GError **error);

/* Takes a last checkpoint, marks the end and syncs. Frees @writer even if it fails. */
bool recording_finish(struct recording_writer *writer, const struct run *run, GError **error);

/*
 * Frees @writer. Unless a checkpoint has succeeded, it leaves no new file
 * behind, and an old one as it was.
 */
void recording_abandon(struct recording_writer *writer);

/*
 * "-" is standard input. Fills @run from each checkpoint, the first of which
 * comes before any event; its duration covers every event given to @sink.
 * Warnings are added at the end. A recording that was cut short succeeds, with
 * a warning. After a failure @sink may have had events, and @run still needs
 * run_clear().
 */
bool recording_read(const char *path, struct run *run, const struct event_sink *sink,
		    GError **error);

#endif
