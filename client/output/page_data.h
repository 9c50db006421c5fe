/* SPDX-License-Identifier: GPL-2.0 */
/* A document as the script of the HTML report reads it. All text in it is printable. */
#ifndef OUTPUT_PAGE_DATA_H
#define OUTPUT_PAGE_DATA_H

#include "output/table.h"

/* JSON without a "<", so that nothing in it can end the element that holds it. */
void page_data_write(const struct document *document, FILE *out);

#endif
