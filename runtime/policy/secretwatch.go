package policy

import (
	"path"
	"strings"
)

// secretWatch collects the secrets that a diff adds. One that the same diff
// removes elsewhere was only moved.
type secretWatch struct {
	added   []addedSecret
	removed map[string]bool
	header  diffLine // the last line that began a private key
}

type addedSecret struct {
	Finding
	value string
}

func newSecretWatch() *secretWatch { return &secretWatch{removed: map[string]bool{}} }

func (w *secretWatch) line(l diffLine) {
	for _, s := range findSecrets(l.text) {
		if !s.guessed || !madeUpValues(l.path()) {
			w.note(l, s.kind, l.text[s.start:s.end])
		}
		if s.kind == privateKey {
			return
		}
	}
	const reach = 5 // an encrypted key has a few lines between its header and its body
	h := w.header
	if h.text != "" && h.hunk == l.hunk && h.added == l.added && l.number-h.number <= reach &&
		keyLine().MatchString(l.text) {
		w.note(h, privateKey, strings.TrimSpace(l.text))
		w.header = diffLine{}
	}
	if at := strings.LastIndex(l.text, "-----BEGIN "); at >= 0 && keyHeader().MatchString(l.text[at:]) {
		w.header = l
	}
}

func (w *secretWatch) note(l diffLine, kind, value string) {
	value = strings.Clone(value)
	if !l.added {
		w.removed[value] = true
		return
	}
	w.added = append(
		w.added,
		addedSecret{Finding{Rule: Secret, Path: l.path(), Line: l.number, Detail: "adds a secret (" + kind + ")"}, value},
	)
}

func (w *secretWatch) findings() (findings []Finding) {
	for _, s := range w.added {
		if !w.removed[s.value] {
			findings = append(findings, s.Finding)
		}
	}
	return findings
}

// madeUpValues reports whether a file is of a sort that is full of values that
// only look like credentials.
func madeUpValues(file string) bool {
	_, test := languageOf(file).holdsTests(file)
	return test || inFolder(file, "test tests spec __tests__ testdata fixtures __fixtures__ __snapshots__") ||
		IsLockfile(file) || among(".example .sample .snap", path.Ext(file))
}

func inFolder(file, names string) bool {
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		if among(names, folder) {
			return true
		}
	}
	return false
}
