//go:build !go1.28

// Package lazyinit postpones the initialisation of a few libraries until muster uses them.
//
// chroma and Glamour parse hundreds of embedded files and regular expressions when a program starts. That takes
// longer than all the rest of `muster status`, and costs every process several megabytes. Neither has an option for it.
//
// The Go linker gives each package a record of its init functions, and the runtime skips a record that is marked as
// done. This package marks the records of those libraries, and runs their functions later. The record is not a public
// interface, so this file is built only with versions of Go whose runtime/proc.go is known to match it.
//
// This package must not import os, even indirectly. Go initialises packages in the order of their import paths, as far
// as their dependencies allow. The libraries all depend on os, which sorts after this package.
package lazyinit

import (
	"sync"
	"unsafe"
)

// initTask has the layout of runtime.initTask. In memory, the addresses of its functions follow it.
type initTask struct {
	state         uint32
	functionCount uint32
}

// stateDone is the runtime's value of initTask.state for a package that has been initialised.
const stateDone = 2

//go:linkname chromaLexers github.com/alecthomas/chroma/v2/lexers..inittask
var chromaLexers initTask

//go:linkname chromaThemes github.com/alecthomas/chroma/v2/styles..inittask
var chromaThemes initTask

//go:linkname cssScanner github.com/gorilla/css/scanner..inittask
var cssScanner initTask

//go:linkname cssSanitizer github.com/microcosm-cc/bluemonday/css..inittask
var cssSanitizer initTask

//go:linkname htmlSanitizer github.com/microcosm-cc/bluemonday..inittask
var htmlSanitizer initTask

var (
	loadLexers   = postpone(&chromaLexers)
	loadMarkdown = postpone(&cssScanner, &cssSanitizer, &htmlSanitizer)

	// Only Glamour's code blocks use chroma's themes. muster draws code blocks itself, so it never loads the themes.
	_ = postpone(&chromaThemes)
)

// Lexers initialises chroma's lexers. Call it before any use of that package.
func Lexers() { loadLexers() }

// Markdown initialises what Glamour needs in order to draw prose. Call it before any use of Glamour.
func Markdown() { loadMarkdown() }

// postpone keeps the runtime from running the tasks. It returns a function that runs them once, in the given order.
func postpone(tasks ...*initTask) func() {
	var pending []*initTask
	for _, task := range tasks {
		if task.state != stateDone {
			task.state = stateDone
			pending = append(pending, task)
		}
	}
	return sync.OnceFunc(func() {
		for _, task := range pending {
			task.run()
		}
	})
}

// run calls the task's functions as the runtime would. A func value is a pointer to the address of the function's code.
//
//go:nocheckptr
func (t *initTask) run() {
	const pointerSize = unsafe.Sizeof(uintptr(0))
	for i := range uintptr(t.functionCount) {
		address := unsafe.Add(unsafe.Pointer(t), unsafe.Sizeof(*t)+i*pointerSize)
		function := *(*func())(unsafe.Pointer(&address))
		function()
	}
}
