package policy

import (
	"path"
	"strings"
)

// A secretScanner collects the secrets that a diff adds. It ignores a secret that the same diff removes elsewhere,
// since that was only moved.
type secretScanner struct {
	added   []addedSecret
	removed map[string]bool // The keys are the secrets on removed lines.
	header  diffLine        // header is the last line that began a private key.
}

type addedSecret struct {
	Finding
	value string
}

func newSecretScanner() *secretScanner { return &secretScanner{removed: map[string]bool{}} }

func (sc *secretScanner) line(l diffLine) {
	for _, s := range findSecrets(l.text) {
		if !s.guessed || !holdsTestValues(l.path()) {
			sc.note(l, s.kind, l.text[s.start:s.end])
		}
		if s.kind == privateKey {
			return
		}
	}
	const maxHeaderLines = 5 // An encrypted key has a few lines between its header and its body.
	h := sc.header
	if h.text != "" && h.hunk == l.hunk && h.added == l.added && l.number-h.number <= maxHeaderLines &&
		keyLine().MatchString(l.text) {
		sc.note(h, privateKey, strings.TrimSpace(l.text))
		sc.header = diffLine{}
	}
	if at := strings.LastIndex(l.text, "-----BEGIN "); at >= 0 && keyHeader().MatchString(l.text[at:]) {
		sc.header = l
	}
}

func (sc *secretScanner) note(l diffLine, kind, value string) {
	value = strings.Clone(value)
	if !l.added {
		sc.removed[value] = true
		return
	}
	finding := Finding{Rule: Secret, Path: l.path(), Line: l.number, Detail: "adds a secret (" + kind + ")"}
	sc.added = append(sc.added, addedSecret{Finding: finding, value: value})
}

func (sc *secretScanner) findings() (findings []Finding) {
	for _, s := range sc.added {
		if !sc.removed[s.value] {
			findings = append(findings, s.Finding)
		}
	}
	return findings
}

// holdsTestValues reports whether a file is of a kind that often holds values which only look like credentials.
func holdsTestValues(file string) bool {
	_, test := languageOf(file).holdsTests(file)
	return test || inFolder(file, "test tests spec __tests__ testdata fixtures __fixtures__ __snapshots__") ||
		IsLockfile(file) || inList(".example .sample .snap", path.Ext(file))
}

// inFolder reports whether any folder above a file has one of the names, which spaces separate.
func inFolder(file, names string) bool {
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		if inList(names, folder) {
			return true
		}
	}
	return false
}
