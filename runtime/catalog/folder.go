package catalog

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/atomicfile"
)

const extension = ".jsonl"

// Folder holds the files of one repository's runs. Only that repository's daemon writes to it.
type Folder string

// FolderOf returns the folder of a repository.
func FolderOf(paths api.Paths) Folder { return Folder(filepath.Join(paths.State, "catalog")) }

func (f Folder) file(trace core.TraceID) string {
	return filepath.Join(string(f), string(trace)+extension)
}

// Write replaces the file of a run.
func (f Folder) Write(status core.Status, inbox []core.InboxEntry, size Size) error {
	run := summarize(status)
	run.Inbox = inbox
	run.Size = size
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	if err := errors.Join(encoder.Encode(run), encoder.Encode(status)); err != nil {
		return err
	}
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(f.file(status.Trace), content.Bytes())
}

// Remove deletes the file of a run, if there is one.
func (f Folder) Remove(trace core.TraceID) error {
	err := os.Remove(f.file(trace))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Traces lists the runs that have a file.
func (f Folder) Traces() []core.TraceID {
	entries, _ := os.ReadDir(string(f)) // There is no folder before the first run.
	var traces []core.TraceID
	for _, entry := range entries {
		if trace, ok := traceOf(entry.Name()); ok {
			traces = append(traces, trace)
		}
	}
	return traces
}

// traceOf returns the id of the run that a file describes. It reports false for any other file.
func traceOf(fileName string) (trace core.TraceID, ok bool) {
	name, ok := strings.CutSuffix(fileName, extension)
	return core.TraceID(name), ok
}

// Read returns the short description of a run. It reports false if the file is missing or damaged.
func (f Folder) Read(trace core.TraceID) (run Run, ok bool) {
	file, err := os.Open(f.file(trace))
	if err != nil {
		return run, false
	}
	defer file.Close()
	const bufferSize = 1024 // The buffer is small, so that little of the long second line is read.
	line, err := bufio.NewReaderSize(file, bufferSize).ReadBytes('\n')
	ok = err == nil && json.Unmarshal(line, &run) == nil
	return run, ok
}

// readStatus returns the whole status of a run. It reports false if the file is missing or damaged.
func (f Folder) readStatus(trace core.TraceID) (status core.Status, ok bool) {
	content, err := os.ReadFile(f.file(trace))
	if err != nil {
		return status, false
	}
	_, secondLine, _ := bytes.Cut(content, []byte("\n"))
	ok = json.Unmarshal(secondLine, &status) == nil
	return status, ok
}
