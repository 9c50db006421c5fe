/* SPDX-License-Identifier: GPL-2.0 */
/* Parsed binaries, and what has been learnt about addresses in them. For the main thread only. */
#ifndef UNWIND_IMAGES_H
#define UNWIND_IMAGES_H

#include "unwind/files.h"
#include "unwind/rules.h"
#include "unwind/variable.h"

struct user_site {
	uint64_t offset; /* in the file */
	struct user_rule rule;
	uint32_t count;
	uint32_t frames[]; /* innermost first */
};

struct user_images;
struct user_image;

struct user_images *user_images_new(const struct arch *arch);
void user_images_free(struct user_images *images);

/* NULL if @file, which @pid has mapped, cannot be read. Good until the next call. */
struct user_image *user_images_get(struct user_images *images, struct user_file *file,
				   uint32_t pid);

/* For names_forget(). It also drops the binaries that have had no frame since the last time. */
void user_images_forget_names(struct user_images *images);

const struct user_site *user_image_site(struct user_image *image, uint64_t offset);

/* Of the static data that is @distance past the code that was mapped from @offset. */
bool user_image_variable(struct user_image *image, uint64_t offset, uint64_t distance,
			 struct user_variable *variable);

/* The frame id of "object+0xoffset". */
uint32_t user_raw_frame(const char *object, uint64_t offset);

#endif
