package workspace

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/runtime/core"
)

// A bundle is in git's own format. That format cannot describe a shallow history, so the commits at which the
// history stops are sent as refs.
const (
	bundleSignature = "# v3 git bundle"
	tipRefs         = "refs/tips/"
	shallowRefs     = "refs/shallow/"
)

// Bundles writes and reads the git bundles that carry commits between machines.
type Bundles struct{ repo *Repo }

// Bundles returns the operations on git bundles.
func (r *Repo) Bundles() Bundles { return Bundles{repo: r} }

// Write writes a bundle of the commits in tips, for a repository that already has the commits in have.
// Commits in have that this repository does not know are ignored.
func (b Bundles) Write(ctx context.Context, w io.Writer, tips, have []core.Commit) error {
	listing, err := b.repo.git.withStdin(revisionRange(tips, have)).
		text(ctx, "rev-list", "--ignore-missing", "--boundary", "--stdin")
	if err != nil {
		return err
	}
	var prerequisites []core.Commit // These are the commits that the other repository must have.
	var refs strings.Builder
	isShallow := setOf(b.shallow())
	isSent := setOf(strings.Fields(listing))
	for id := range strings.FieldsSeq(listing) {
		// Git puts a hyphen before each commit at which it stopped because the other repository has it.
		if boundary, ok := strings.CutPrefix(id, "-"); ok {
			prerequisites = append(prerequisites, core.Commit(boundary))
		} else if isShallow[id] {
			fmt.Fprintf(&refs, "%s %s%s\n", id, shallowRefs, id)
		}
	}
	for i, tip := range tips {
		fmt.Fprintf(&refs, "%s %s%d\n", tip, tipRefs, i)
		if !isSent[string(tip)] { // The tip is in the history of have, so the other repository has it.
			prerequisites = append(prerequisites, tip)
		}
	}
	header := bundleSignature + "\n" +
		"@object-format=" + b.repo.format + "\n" +
		commitLines("-", prerequisites) +
		refs.String() + "\n"
	if _, err := io.WriteString(w, header); err != nil {
		return err
	}
	return b.repo.git.withStdin(revisionRange(tips, prerequisites)).
		stream(ctx, w, "pack-objects", "-q", "--revs", "--thin", "--delta-base-offset", "--stdout")
}

// Read adds the objects of a bundle from [Bundles.Write], and returns its tips for the caller to pin.
// If the bundle depends on a commit that is not here, the error is [ErrUnknownRevision].
func (b Bundles) Read(ctx context.Context, bundle io.Reader) ([]core.Commit, error) {
	in := bufio.NewReader(bundle)
	header, err := readBundleHeader(in, b.repo.format)
	if err != nil {
		return nil, err
	}
	for _, commit := range header.prerequisites {
		if _, err := b.repo.Resolve(ctx, string(commit)); err != nil {
			return nil, fmt.Errorf("the bundle depends on %w", err)
		}
	}
	g := b.repo.git
	g.stdin = in
	args := []string{"index-pack", "--stdin", "--fix-thin"}
	if !b.repo.isBare() { // The user's repository must not get a malformed object from another machine.
		args = append(args, "--fsck-objects")
	}
	if err := g.run(ctx, args...); err != nil {
		return nil, err
	}
	if err := b.addShallow(header.shallow); err != nil {
		return nil, err
	}
	// This walk fails if any object of the new commits is missing.
	err = b.repo.git.withStdin(revisionRange(header.tips, header.prerequisites)).
		run(ctx, "rev-list", "--objects", "--quiet", "--stdin")
	if err != nil {
		return nil, fmt.Errorf("the bundle is incomplete: %w", err)
	}
	return header.tips, nil
}

// bundleHeader lists the commits that a bundle's header names.
type bundleHeader struct {
	prerequisites []core.Commit // The reading repository must have these already.
	tips          []core.Commit // The bundle was made for these.
	shallow       []core.Commit // The bundle's history stops at these.
}

// bundleLine matches a line of the header that names a commit. Its groups are a "-" if the bundle depends on the
// commit, the commit's id, and the name of a ref.
var bundleLine = regexp.MustCompile(`^(-?)([0-9a-f]{40,64})(?: (.*))?$`)

// readBundleHeader reads up to the empty line after which the objects start. format is a [Repo.ObjectFormat].
func readBundleHeader(in *bufio.Reader, format string) (bundleHeader, error) {
	var header bundleHeader
	fixedLines := []string{bundleSignature, "@object-format=" + format}
	for i := 0; ; i++ {
		raw, err := in.ReadSlice('\n')
		if err != nil {
			return header, fmt.Errorf("read the bundle's header: %w", err)
		}
		line := strings.TrimSuffix(string(raw), "\n")
		expectsFixedLine := i < len(fixedLines)
		if expectsFixedLine && line == fixedLines[i] {
			continue
		}
		if !expectsFixedLine && line == "" {
			return header, nil
		}
		match := bundleLine.FindStringSubmatch(line)
		if expectsFixedLine || match == nil {
			return header, fmt.Errorf("not a bundle for a %s repository: it has the line %.80q", format, line)
		}
		sign, commit, ref := match[1], core.Commit(match[2]), match[3]
		switch {
		case sign == "-":
			header.prerequisites = append(header.prerequisites, commit)
		case strings.HasPrefix(ref, shallowRefs):
			header.shallow = append(header.shallow, commit)
		default:
			header.tips = append(header.tips, commit)
		}
	}
}

// shallow lists the commits at which the repository's history stops.
func (b Bundles) shallow() []string {
	return strings.Fields(readTrimmed(filepath.Join(b.repo.commonDir, "shallow")))
}

// shallowFileMu is held while git's list of shallow commits is read and written back.
var shallowFileMu sync.Mutex

// addShallow marks commits as having no history here. It does that only in a worker's bare copy, so that it never cuts
// the history of a user's repository.
func (b Bundles) addShallow(commits []core.Commit) error {
	shallowFileMu.Lock()
	defer shallowFileMu.Unlock()
	known := b.shallow()
	commits = slices.DeleteFunc(commits, func(c core.Commit) bool { return slices.Contains(known, string(c)) })
	if len(commits) == 0 {
		return nil
	}
	if !b.repo.isBare() {
		return errors.New("the bundle comes from a shallow repository and shares no history with this one")
	}
	content := commitLines("", known) + commitLines("", commits)
	return writeDurably(filepath.Join(b.repo.commonDir, "shallow"), []byte(content))
}

// revisionRange returns the input with which git selects the history of tips, without the history of excluded.
func revisionRange(tips, excluded []core.Commit) string {
	return commitLines("", tips) + commitLines("^", excluded)
}

// commitLines puts each commit on a line of its own, after the prefix.
func commitLines[T ~string](prefix string, commits []T) string {
	var lines strings.Builder
	for _, commit := range commits {
		lines.WriteString(prefix + string(commit) + "\n")
	}
	return lines.String()
}

// SelfContained reports whether a bundle is sure to carry all of a commit's
// files. It does not if the commit has submodules or uses Git LFS.
func (b Bundles) SelfContained(ctx context.Context, commit core.Commit) bool {
	err := b.repo.git.run(ctx, "grep", "-q", "-F", "-e", "[submodule", "-e", "filter=lfs", string(commit),
		"--", ":(top).gitmodules", ":(top,glob)**/.gitattributes")
	return answeredNo(err)
}
