package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const commentedExamples = `
## A strong model to plan and review, and a cheap one to do the work.
# tiers:
#   smart: {provider: claude, model: opus}
#   fast: {provider: claude, model: sonnet}
# agents:
#   planner: {tier: smart, effort: high}
#   executor: {tier: fast, escalate_to: smart}
#   reviewer: {tier: smart}
#   guardian: {tier: smart}
#   summarizer: {tier: fast}
`

// Init writes a muster.yaml with the checks and the install command that the repository's files suggest, and trusts
// it. It never overwrites an existing file.
func Init(src Source) (path string, err error) {
	path = src.repoFile()
	text := initialConfig(filepath.Base(src.Repo), detectCommands(src.Repo))
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("%s already exists: edit it, or remove it and run `muster init` again", path)
	} else if err != nil {
		return "", err
	}
	_, err = f.WriteString(text)
	err = errors.Join(err, f.Close())
	if err != nil {
		return "", errors.Join(err, os.Remove(path))
	}
	return path, createTrustMarker(src.trustMarkerPath(digestOf(text)))
}

// initialConfig returns the text that Init writes. Explanations start with "## " and examples with "# ", so that
// removing the "# " from each line of an example leaves valid YAML.
func initialConfig(project string, found projectCommands) string {
	var b strings.Builder
	fmt.Fprintf(&b, "## After changing this file, accept it with `muster trust`.\nproject: %q\n", project)
	b.WriteString("\n## These must pass before any task is merged.")
	if len(found.checks) == 0 {
		b.WriteString(" Without them, each plan proposes some.\n# checks:\n#   - make test\n")
	} else {
		b.WriteString("\nchecks:\n  - " + strings.Join(found.checks, "\n  - ") + "\n")
	}
	b.WriteString("\n## Each agent works in a fresh checkout, which this prepares.\n")
	if len(found.install) == 0 {
		b.WriteString("# workspace:\n#   install: make deps\n")
	} else {
		b.WriteString("workspace:\n  install: " + strings.Join(found.install, " && ") + "\n")
	}
	b.WriteString("#   copy: [.env]\n")
	return b.String() + commentedExamples
}
