package pulls

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"

	"github.com/muster/muster/runtime/internal/panics"
	"github.com/muster/muster/runtime/text"
)

// excerptLog returns the part of a CI job's log that shows the failure.
func excerptLog(log io.Reader, maxBytes int) (string, error) {
	output := panics.Pipe(func(out io.Writer) error { return copyJobOutput(out, log) })
	defer output.Close()
	return text.Excerpt(output, maxBytes)
}

// copyJobOutput copies a log without the time that an Actions runner puts at the start of each line. If the log reports
// an error, the copy stops at the runner's clean-up steps, which would push the failure away from the end.
func copyJobOutput(w io.Writer, log io.Reader) error {
	timestamp := regexp.MustCompile(`^\x{FEFF}?\d{4}-\d\d-\d\dT[\d:.]+Z ?`)
	lines := bufio.NewReader(log)
	sawError := false
	for {
		line, readErr := lines.ReadSlice('\n') // A very long line comes in pieces.
		line = line[len(timestamp.Find(line)):]
		if bytes.HasPrefix(line, []byte("##[error]")) {
			sawError = true
		}
		if sawError && bytes.HasPrefix(line, []byte("Post job cleanup.")) {
			return nil
		}
		if _, err := w.Write(line); err != nil || errors.Is(readErr, io.EOF) {
			return err
		}
		if readErr != nil && !errors.Is(readErr, bufio.ErrBufferFull) {
			return readErr
		}
	}
}
