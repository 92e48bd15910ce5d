package export

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/core/coretest"
)

func withChecksum(archive []byte) []byte {
	return fmt.Appendf(bytes.Clone(archive), trailerFormat, crc32.ChecksumIEEE(archive))
}

// buildBundle builds a bundle from pairs of file names and contents, and adds the version file. A file whose content
// is "huge" declares a huge size.
func buildBundle(files ...string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	files = append([]string{versionFile, "1\n"}, files...)
	for pair := range slices.Chunk(files, 2) {
		name, content := pair[0], []byte(pair[1])
		header := &zip.FileHeader{
			Name:               name,
			CRC32:              crc32.ChecksumIEEE(content),
			CompressedSize64:   uint64(len(content)),
			UncompressedSize64: uint64(len(content)),
		}
		if string(content) == "huge" {
			header.UncompressedSize64 = 1 << 62
		}
		w, _ := archive.CreateRaw(header)
		_, _ = w.Write(content)
	}
	_ = archive.Close()
	return withChecksum(out.Bytes())
}

// logOf returns a log that starts a run and then has the given facts, which are all about one task.
func logOf(task core.TaskID, facts ...core.Fact) string {
	log, _ := json.Marshal(event(1, "", "", core.RunStarted{Settings: coretest.Settings("team")}))
	for i, f := range facts {
		line, _ := json.Marshal(event(core.Seq(i+2), task, "", f))
		log = fmt.Appendf(log, "\n%s", line)
	}
	return string(log)
}

func TestBadBundlesAreRefused(t *testing.T) {
	good, err := os.ReadFile(format1)
	if err != nil {
		t.Fatal(err)
	}
	flipped := bytes.Clone(good)
	flipped[len(good)/2] ^= 1
	withLog := func(log string) []byte { return buildBundle(eventsFile, log, indexFile, "{}") }
	plan := func(tasks ...core.TaskSpec) core.Fact { return core.PlanApproved{Plan: core.Plan{Tasks: tasks}} }
	a, b := core.TaskSpec{ID: "a"}, core.TaskSpec{ID: "b", DependsOn: []core.TaskID{"a"}}
	looped := core.TaskSpec{ID: "a", DependsOn: []core.TaskID{"b"}}
	tooManyTasks := make([]core.TaskSpec, core.MaxTasks+1)
	for i := range tooManyTasks {
		tooManyTasks[i].ID = core.TaskID(fmt.Sprint(i))
	}
	// This index lists one block of 99 bytes, whose file is output/0.0.
	const oneBlockIndex = `{"streams": [{"name": "a", "blocks": [{"end": 99}]}]}`
	// This event is about 2 MB of JSON, but its decoded size is over maxRecord.
	heavyEvent := `{"type": "run.started", "data": {"fork": {"tasks": [` + strings.Repeat("{},", 700_000) + `{}]}}}`
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"empty":         {nil, "not a muster bundle"},
		"text":          {[]byte(strings.Repeat("hello\n", 99)), "not a muster bundle"},
		"another zip":   {bytes.Replace(good, []byte(versionFile), []byte("word/document"), 1), "not a muster bundle"},
		"half":          {good[:len(good)/2], "cut off"},
		"nearly all":    {good[:len(good)-3], "cut off"},
		"one bit":       {flipped, "is damaged"},
		"newer":         {bytes.Replace(good, []byte(versionFile+"1"), []byte(versionFile+"2"), 1), "format 2, and this muster reads up to format 1: upgrade"},
		"newer event":   {withLog(`{"seq": 1, "type": "run.teleported", "data": {}}`), "upgrade"},
		"no log":        {buildBundle(indexFile, "{}"), "lacks events.jsonl"},
		"empty log":     {withLog(""), "log is empty"},
		"huge log":      {withLog("huge"), "past a bundle's limit"},
		"huge index":    {buildBundle(indexFile, "huge"), "past a bundle's limit"},
		"huge block":    {buildBundle(indexFile, oneBlockIndex, "output/0.0", "huge"), "past a bundle's limit"},
		"huge diff":     {buildBundle(indexFile, `{"diffs": [{}]}`, "diffs/0", "huge"), "past a bundle's limit"},
		"short block":   {buildBundle(indexFile, oneBlockIndex, "output/0.0", "x"), "does not match"},
		"heavy event":   {withLog(heavyEvent), "past a bundle's limit"},
		"two starts":    {withLog(logOf("", core.RunStarted{})), "out of place"},
		"unknown task":  {withLog(logOf("a", core.TaskStarted{})), "does not fit"},
		"unknown step":  {withLog(logOf("a", plan(a), core.TaskStepped{Step: 9})), "step"},
		"cycle":         {withLog(logOf("", plan(looped, b))), "cannot be"},
		"later cycle":   {withLog(logOf("a", plan(a, b), core.TaskUpdated{Spec: looped})), "cannot be"},
		"created cycle": {withLog(logOf("b", core.TaskCreated{Spec: core.TaskSpec{ID: "b", DependsOn: []core.TaskID{"b"}}})), "cannot be"},
		"crowd":         {withLog(logOf("", plan(tooManyTasks...))), "5000 tasks"},
	} {
		_, err := openBytes(t, c.data)
		if _, invalid := errors.AsType[core.InvalidError](err); !invalid || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an InvalidError with %q", name, err, c.want)
		}
	}
	for _, path := range []string{t.TempDir(), "no-such.muster"} {
		if _, err := OpenBundle(path); !errors.As(err, new(core.InvalidError)) {
			t.Errorf("%s: got %v, want an InvalidError", path, err)
		}
	}
}

// FuzzBundle adds valid checksums to its input. Otherwise hardly any input would get past them.
func FuzzBundle(f *testing.F) {
	seedIndex := `{"streams": [{"name": "a", "blocks": [{"end": 3, "time": 5}]}], "diffs": [{"from": "x", "to": "y"}]}`
	plan := core.PlanApproved{Plan: core.Plan{Tasks: []core.TaskSpec{{ID: "a"}, {ID: "b", DependsOn: []core.TaskID{"a"}}}}}
	diff := "diff --git \"a/\\t\" \"b/\\t\"\n@@ -1 +1 @@\n-a\n+b"
	f.Add(
		logOf("a", plan, core.TaskStarted{}, core.MergeQueued{}, core.TaskMerged{}, core.TaskEnded{Status: core.TaskDone}),
		seedIndex,
		"\x05\x03abc",
		diff,
	)
	f.Add(logOf(""), seedIndex, "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x7f", "diff --git \n")
	f.Fuzz(func(t *testing.T, log, indexJSON, block, diff string) {
		wellFormedZip := buildBundle(eventsFile, log, indexFile, indexJSON, "output/0.0", block, "diffs/0", diff)
		arbitraryBytes := withChecksum([]byte(block))
		for _, data := range [][]byte{wellFormedZip, arbitraryBytes} {
			if b, err := readBundle(bytes.NewReader(data), int64(len(data))); err == nil {
				browse(t, b)
			}
		}
	})
}

// browse reads a bundle as a replay would.
func browse(t *testing.T, b *Bundle) {
	r := core.New("")
	for e, err := range b.Events(t.Context()) {
		if err := errors.Join(err, r.Apply(e)); err != nil {
			t.Fatalf("the bundle opened, but its log cannot be applied: %v", err)
		}
		_, _, _, _, _ = e.Describe(), r.Status(), r.Stats(), r.InboxEntries(), r.CriticalPath()
	}
	for name := range b.streams {
		part, err := b.Output(t.Context(), api.OutputRequest{Stream: name, At: startTime, Max: 99})
		if err == nil && part.End-part.Start != int64(len(part.Data)) {
			t.Fatalf("%d bytes lie between %d and %d", len(part.Data), part.Start, part.End)
		}
	}
	for span := range b.diffs {
		_, _ = b.Changes(t.Context(), span)
		_ = b.Diff(t.Context(), span, []string{"a"}, io.Discard)
	}
}
