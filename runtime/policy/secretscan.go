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
	// header is the last line that began a private key. It is zero if there is none, and once the key has been recorded.
	header diffLine
}

type addedSecret struct {
	Finding
	value string
}

func newSecretScanner() *secretScanner { return &secretScanner{removed: map[string]bool{}} }

// scanLine takes the next added or removed line of the diff.
func (sc *secretScanner) scanLine(l diffLine) {
	for _, s := range findSecrets(l.text) {
		mayBeMadeUp := s.guessed && holdsTestValues(l.path())
		if !mayBeMadeUp {
			sc.record(l, s.kind, l.text[s.start:s.end])
		}
		if s.kind == privateKey {
			return // The key's header and body are both on this line.
		}
	}
	// Usually a key's header is on one line, and its body is on the lines that follow.
	if sc.followsKeyHeader(l) && keyLine().MatchString(l.text) {
		sc.record(sc.header, privateKey, strings.TrimSpace(l.text))
		sc.header = diffLine{}
	}
	if at := strings.LastIndex(l.text, "-----BEGIN "); at >= 0 && keyHeader().MatchString(l.text[at:]) {
		sc.header = l
	}
}

// followsKeyHeader reports whether a line is close enough below the header of a private key to be its body.
func (sc *secretScanner) followsKeyHeader(l diffLine) bool {
	const maxDistance = 5 // An encrypted key has a few lines between its header and its body.
	header := sc.header
	hasSameHunkAndSide := header.hunk == l.hunk && header.added == l.added
	return header.text != "" && hasSameHunkAndSide && l.number-header.number <= maxDistance
}

// record notes a secret that a line adds or removes.
func (sc *secretScanner) record(l diffLine, kind, value string) {
	value = strings.Clone(value) // The copy lets the whole line be freed.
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
	isInTestFolder := inFolder(file, "test tests spec __tests__ testdata fixtures __fixtures__ __snapshots__")
	isSample := inList(".example .sample .snap", path.Ext(file))
	return isTestFile(file) || isInTestFolder || isSample || IsLockfile(file)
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
