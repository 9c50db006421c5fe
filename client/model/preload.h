/* SPDX-License-Identifier: GPL-2.0 */
/* The library of --preload, as the client knows it. Its source is in preload/. */
#ifndef MODEL_PRELOAD_H
#define MODEL_PRELOAD_H

#define PRELOAD_LIBRARY "libsamptrace-preload.so"

#endif
