package workspace

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/atomicfile"
)

// This file deals with the user's git settings that are in no commit, and that another machine therefore lacks.

// UsesFilters reports whether a commit's attributes, or the user's own, name one of the user's filters, such as
// git-crypt or Git LFS. Only this machine can turn a filtered file into the right object. In doubt, it reports true.
func (r *Repo) UsesFilters(ctx context.Context, commit core.Commit) bool {
	keys, err := r.git.list(ctx, "config", "-z", "--name-only", "--get-regexp", `^filter\..+\.(clean|smudge|process)$`)
	if err != nil {
		return !answeredNo(err) // The answer no means that the user has no filters.
	}
	privateAttributes := readInfo(r.commonDir, "attributes")
	privateAttributes += readGlobal(ctx, r.git, "core.attributesFile", "attributes")
	grep := []string{"grep", "-q", "-F"}
	for _, key := range keys {
		filterName := key[len("filter."):strings.LastIndex(key, ".")]
		attribute := "filter=" + filterName
		if strings.Contains(privateAttributes, attribute) {
			return true
		}
		grep = append(grep, "-e", attribute)
	}
	grep = append(grep, string(commit), "--", ":(top,glob)**/.gitattributes")
	err = r.git.run(ctx, grep...)
	return !answeredNo(err)
}

// PrivateRules are the ignore rules and attributes that apply in the user's checkout but are in no commit.
//
// The global attributes file is not included. A worker keeps Attributes in info/attributes, which overrides the
// repository's .gitattributes files, and the global file must not do that. A global "* text" would otherwise change
// the line endings in files that the repository marks as binary.
type PrivateRules struct {
	Ignore     string `json:"ignore"`
	Attributes string `json:"attributes"`
}

// PrivateRules reads the user's global ignore file, and the ignore rules and attributes in the git folder.
func (r *Repo) PrivateRules(ctx context.Context) PrivateRules {
	return PrivateRules{
		// The repository's own rules override the global ones. They come last, because the later of two rules wins.
		Ignore:     readGlobal(ctx, r.git, "core.excludesFile", "ignore") + "\n" + readInfo(r.commonDir, "exclude"),
		Attributes: readInfo(r.commonDir, "attributes"),
	}
}

// SetPrivateRules makes a worker's copy of a repository follow the user's rules.
func (r *Repo) SetPrivateRules(rules PrivateRules) error {
	info := filepath.Join(r.commonDir, "info")
	return errors.Join(
		os.MkdirAll(info, 0o700),
		atomicfile.Write(filepath.Join(info, "exclude"), []byte(rules.Ignore)),
		atomicfile.Write(filepath.Join(info, "attributes"), []byte(rules.Attributes)),
	)
}

// readInfo reads a file of the folder info in a git directory.
func readInfo(commonDir, name string) string {
	content, _ := os.ReadFile(filepath.Join(commonDir, "info", name)) // Git too ignores a file that it cannot read.
	return string(content)
}

// readGlobal reads the file that a setting names, or else the file of the given name in git's configuration folder.
func readGlobal(ctx context.Context, g git, setting, name string) string {
	path, err := g.text(ctx, "config", "--type=path", "--get", setting)
	if err != nil {
		folder := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config"))
		path = filepath.Join(folder, "git", name)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(g.dir, path)
	}
	content, _ := os.ReadFile(path)
	return string(content)
}
