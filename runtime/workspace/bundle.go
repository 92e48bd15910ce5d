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
	commits, err := b.repo.git.input(commitLines("", tips)+commitLines("^", have)).
		text(ctx, "rev-list", "--ignore-missing", "--boundary", "--stdin")
	if err != nil {
		return err
	}
	var needs []core.Commit
	var refs strings.Builder
	shallow, sent := setOf(b.shallow()), setOf(strings.Fields(commits))
	for id := range strings.FieldsSeq(commits) {
		// Git puts a hyphen before each commit at which it stopped because the other repository has it.
		if boundary, ok := strings.CutPrefix(id, "-"); ok {
			needs = append(needs, core.Commit(boundary))
		} else if shallow[id] {
			fmt.Fprintf(&refs, "%s %s%s\n", id, shallowRefs, id)
		}
	}
	for i, tip := range tips {
		fmt.Fprintf(&refs, "%s %s%d\n", tip, tipRefs, i)
		if !sent[string(tip)] {
			needs = append(needs, tip)
		}
	}
	header := fmt.Sprintf("%s\n@object-format=%s\n%s%s\n", bundleSignature, b.repo.format, commitLines("-", needs), &refs)
	if _, err := io.WriteString(w, header); err != nil {
		return err
	}
	return b.repo.git.input(commitLines("", tips)+commitLines("^", needs)).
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
	for _, commit := range header.needs {
		if _, err := b.repo.Resolve(ctx, string(commit)); err != nil {
			return nil, fmt.Errorf("the bundle depends on %w", err)
		}
	}
	g := b.repo.git
	g.stdin = in
	args := []string{"index-pack", "--stdin", "--fix-thin"}
	if b.repo.Root() != "" { // The user's repository must not get a malformed object from another machine.
		args = append(args, "--fsck-objects")
	}
	if err := g.run(ctx, args...); err != nil {
		return nil, err
	}
	if err := b.addShallow(header.shallow); err != nil {
		return nil, err
	}
	err = b.repo.git.input(commitLines("", header.tips)+commitLines("^", header.needs)).
		run(ctx, "rev-list", "--objects", "--quiet", "--stdin")
	if err != nil {
		return nil, fmt.Errorf("the bundle is incomplete: %w", err)
	}
	return header.tips, nil
}

// bundleHeader lists the commits that a bundle depends on, those that it was made for, and those at which its history
// stops.
type bundleHeader struct{ needs, tips, shallow []core.Commit }

// bundleLine matches a line of the header that names a commit. Its groups are a "-" if the bundle depends on the
// commit, the commit's id, and the name of a ref.
var bundleLine = regexp.MustCompile(`^(-?)([0-9a-f]{40,64})(?: (.*))?$`)

func readBundleHeader(in *bufio.Reader, format string) (bundleHeader, error) {
	var header bundleHeader
	for n := 0; ; n++ {
		raw, err := in.ReadSlice('\n')
		if err != nil {
			return header, fmt.Errorf("read the bundle's header: %w", err)
		}
		line := strings.TrimSuffix(string(raw), "\n")
		switch match := bundleLine.FindStringSubmatch(line); {
		case n == 0 && line == bundleSignature, n == 1 && line == "@object-format="+format:
			// The first two lines are as they should be.
		case n > 1 && line == "":
			return header, nil
		case n < 2 || match == nil:
			return header, fmt.Errorf("not a bundle for a %s repository: it has the line %.80q", format, line)
		case match[1] == "-":
			header.needs = append(header.needs, core.Commit(match[2]))
		case strings.HasPrefix(match[3], shallowRefs):
			header.shallow = append(header.shallow, core.Commit(match[2]))
		default:
			header.tips = append(header.tips, core.Commit(match[2]))
		}
	}
}

// shallow lists the commits at which the repository's history stops.
func (b Bundles) shallow() []string {
	return strings.Fields(readTrimmed(filepath.Join(b.repo.commonDir, "shallow")))
}

var shallowFileMu sync.Mutex

// addShallow marks commits as having no history here. It never cuts the history of a user's repository.
func (b Bundles) addShallow(commits []core.Commit) error {
	shallowFileMu.Lock()
	defer shallowFileMu.Unlock()
	known := b.shallow()
	commits = slices.DeleteFunc(commits, func(c core.Commit) bool { return slices.Contains(known, string(c)) })
	if len(commits) == 0 {
		return nil
	}
	if b.repo.Root() != "" {
		return errors.New("the bundle comes from a shallow repository and shares no history with this one")
	}
	return writeDurably(
		filepath.Join(b.repo.commonDir, "shallow"),
		[]byte(commitLines("", known)+commitLines("", commits)),
	)
}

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
	return answeredNo(b.repo.git.run(ctx, "grep", "-q", "-F", "-e", "[submodule", "-e", "filter=lfs", string(commit),
		"--", ":(top).gitmodules", ":(top,glob)**/.gitattributes"))
}
