// SPDX-License-Identifier: GPL-2.0

// Takes memory from known places: through Go's heap, and from the kernel itself.
package main

import (
	"runtime/debug"
	"syscall"
)

const mebibyte = 1 << 20

var blocks [3][]byte

// It is small enough to be inlined.
func take(size int) []byte {
	return make([]byte, size) // line of take
}

//go:noinline
func fromHeap() {
	blocks[0] = take(128 * mebibyte) // line of fromHeap
}

//go:noinline
func inGoroutine(done chan<- bool) {
	blocks[1] = make([]byte, 64*mebibyte) // line of inGoroutine
	done <- true
}

//go:noinline
func fromKernel() {
	const flags = syscall.MAP_ANON | syscall.MAP_PRIVATE

	blocks[2], _ = syscall.Mmap(-1, 0, 5*mebibyte, syscall.PROT_READ, flags) // line of fromKernel
}

func main() {
	done := make(chan bool)

	debug.SetGCPercent(-1)
	fromHeap() // line of main
	go inGoroutine(done)
	<-done
	fromKernel()
}
