package panics

import "io"

// Pipe calls write in a goroutine, and returns a reader of what it writes. An error or a panic in write becomes the
// reader's error. The caller must close the reader, which makes further writes fail.
func Pipe(write func(io.Writer) error) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		err := Catch(func() error { return write(writer) })
		writer.CloseWithError(err)
	}()
	return reader
}
