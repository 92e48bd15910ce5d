package config

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// habits are how a repository installs and checks itself. Every command is made
// of this file's own words, because Init trusts them unread.
type habits struct{ setup, checks []string }

// checkout is the top folder of a repository.
type checkout string

func (c checkout) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Stat(filepath.Join(string(c), name))
		return err == nil
	})
}

// read joins the text of those files that can be read.
func (c checkout) read(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		if text, err := readFile(filepath.Join(string(c), name)); err == nil {
			all.WriteString(text + "\n")
		}
	}
	return all.String()
}

func survey(repo string) (found habits) {
	c := checkout(repo)
	for _, h := range []habits{c.golang(), c.node(), c.cargo(), c.python()} {
		found.setup, found.checks = append(found.setup, h.setup...), append(found.checks, h.checks...)
	}
	// A Makefile that runs the tests knows the flags that they need.
	if made := c.makeChecks(); slices.Contains(made, "make test") || slices.Contains(made, "make check") {
		found.checks = made
	} else {
		found.checks = append(made, found.checks...)
	}
	return found
}

func (c checkout) makeChecks() (checks []string) {
	makefile := c.read("GNUmakefile", "Makefile", "makefile")
	for _, target := range []string{"lint", "check", "test"} {
		if regexp.MustCompile(`(?m)^(?:[\w./-]+ +)*` + target + `(?: +[\w./-]+)* *::?(?:[^=:]|$)`).MatchString(makefile) {
			checks = append(checks, "make "+target)
		}
	}
	return checks
}

func (c checkout) golang() habits {
	if !c.has("go.mod") {
		return habits{}
	}
	return habits{checks: []string{"go vet ./...", "go test ./..."}}
}

func (c checkout) cargo() habits {
	if !c.has("Cargo.toml") {
		return habits{}
	}
	return habits{checks: []string{"cargo test --workspace"}}
}

func (c checkout) node() (h habits) {
	var manifest struct {
		Scripts        map[string]string
		PackageManager string
	}
	if json.Unmarshal([]byte(c.read("package.json")), &manifest) != nil {
		return h
	}
	declared, _, _ := strings.Cut(manifest.PackageManager, "@")
	manager, install := c.nodeManager(declared)
	h.setup = []string{install}
	for _, name := range []string{"lint", "typecheck", "type-check", "test"} {
		// npm's own placeholder for a test always fails.
		if script := manifest.Scripts[name]; script != "" && !strings.Contains(script, "no test specified") {
			h.checks = append(h.checks, manager+" run "+name)
		}
	}
	return h
}

// nodeManager goes by the declared manager, or else the lockfile. Its install
// leaves the lockfile alone, since setup's changes would be outside any scope.
func (c checkout) nodeManager(declared string) (manager, install string) {
	yarn := "yarn install --frozen-lockfile"
	if c.has(".yarnrc.yml") {
		yarn = "yarn install --immutable"
	}
	for _, m := range []struct {
		name, locked, unlocked string
		lockfiles              []string
	}{
		{"pnpm", "pnpm install --frozen-lockfile", "pnpm install --no-lockfile", []string{"pnpm-lock.yaml"}},
		{"yarn", yarn, "yarn install", []string{"yarn.lock"}},
		{"bun", "bun install --frozen-lockfile", "bun install --no-save", []string{"bun.lock", "bun.lockb"}},
		{"npm", "npm ci", "", []string{"package-lock.json", "npm-shrinkwrap.json"}},
	} {
		if c.has(m.lockfiles...) && cmp.Or(declared, m.name) == m.name {
			return m.name, m.locked
		} else if declared == m.name && m.unlocked != "" {
			return m.name, m.unlocked
		}
	}
	return "npm", "npm install --no-package-lock"
}

func (c checkout) python() (h habits) {
	project, run := c.read("pyproject.toml"), "python3 -m "
	switch {
	case c.has("uv.lock"):
		h.setup, run = []string{"uv sync --locked"}, "uv run "
	case c.has("poetry.lock") || strings.Contains(project, "[tool.poetry"):
		h.setup, run = []string{"poetry install"}, "poetry run "
	}
	if c.has("ruff.toml", ".ruff.toml") || strings.Contains(project, "[tool.ruff") {
		h.checks = append(h.checks, run+"ruff check .")
	}
	others := c.read("setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt")
	if c.has("pytest.ini", "conftest.py", "tests/conftest.py") || strings.Contains(project+others, "pytest") {
		h.checks = append(h.checks, run+"pytest")
	}
	return h
}
