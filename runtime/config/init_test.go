package config

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestInitFindsTheRepositorysCommands(t *testing.T) {
	const scripts = `{"scripts": {"test": "vitest", "lint": "eslint .", "dev": "vite"}}`
	type files = map[string]string
	for _, c := range []struct {
		files           files
		install, checks string
	}{
		{files{}, "", ""},
		{files{"go.mod": ""}, "", "go vet ./...; go test ./..."},
		{files{"Cargo.toml": ""}, "", "cargo test --workspace"},
		{files{"package.json": scripts, "package-lock.json": ""}, "npm ci", "npm run lint; npm run test"},
		{files{"package.json": "\ufeff" + scripts, "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "pnpm run lint; pnpm run test"},
		{files{"package.json": scripts, "yarn.lock": "", ".yarnrc.yml": ""}, "yarn install --immutable", "yarn run lint; yarn run test"},
		{files{"package.json": `{"packageManager": "yarn@1.22.22"}`}, "yarn install --no-lockfile", ""},
		{files{"package.json": `{"packageManager": "yarn@1.22.22"}`, ".yarnrc.yml": ""}, "yarn install", ""},
		{files{"package.json": `{"packageManager": "yarn@4.5.0"}`}, "yarn install", ""},
		{files{"package.json": `{"packageManager": "yarn@4.5.0"}`, "yarn.lock": ""}, "yarn install --immutable", ""},
		{files{"package.json": "{}", "yarn.lock": ""}, "yarn install --frozen-lockfile", ""},
		{files{"package.json": scripts, "bun.lock": ""}, "bun install --frozen-lockfile", "bun run lint; bun run test"},
		{files{"package.json": `{"packageManager": "npm@10", "scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`, "yarn.lock": ""},
			"npm install --no-package-lock", ""},
		{files{"pyproject.toml": "[tool.ruff]\n[tool.pytest.ini_options]", "uv.lock": ""}, "uv sync --locked", "uv run ruff check .; uv run pytest"},
		{files{"pyproject.toml": "[tool.poetry]", "tests/conftest.py": ""}, "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install", "poetry run pytest"},
		{files{"pyproject.toml": "[project]\n[project.optional-dependencies]\ntest = ['pytest']", "requirements.txt": ""},
			"python3 -m venv .venv && .venv/bin/python -m pip install -r requirements.txt -e '.[test]' pytest",
			".venv/bin/python -m pytest"},
		{files{"uv.lock": "", "Makefile": "test:\n\tpytest\n"}, "uv sync --locked", "uv run make test"},
		{files{"requirements.txt": "", "Makefile": "test:\n\tpytest\n"},
			"python3 -m venv .venv && .venv/bin/python -m pip install -r requirements.txt", ". .venv/bin/activate && make test"},
		{files{"pytest.ini": ""}, "", "python3 -m pytest"},
		{files{"go.mod": "", "Makefile": "lint vet: deps\r\ntest:\r\n\tgo test\r\n"}, "", "make lint; make test"},
		{files{"Cargo.toml": "", "Makefile": "test := 1\n.PHONY: check\nunit-test:\nlint:"}, "", "make lint; cargo test --workspace"},
	} {
		f := newFixture(t)
		for name, text := range c.files {
			f.write("shop/"+name, text)
		}
		_, err := Init(f.Source)
		f.must(err)
		s := f.settings()
		equal(t, []string{s.Workspace.Install, strings.Join(s.Checks, "; ")}, []string{c.install, c.checks})
	}
}

func TestInitsExamplesLoad(t *testing.T) {
	for _, found := range []projectCommands{{}, {install: []string{"a"}, checks: []string{"b"}}} {
		// This uncomments every example. The project's name has characters that YAML needs quoted.
		text := regexp.MustCompile(`(?m)^# `).ReplaceAllString(initialConfig("a: #b\n", found), "")
		s := newFixture(t).given(text).settings()
		equal(t, s.Project, "a: #b\n")
		equal(t, s.Workspace.Copy, []string{".env"})
		equal(t, s.Profiles["planner"].Backend.Effort, "high")
		equal(t, s.Profiles["exec_code"].Backend.Model, "sonnet")
	}
}

func TestInitNeverOverwrites(t *testing.T) {
	f := newFixture(t).repo("checks: mine")
	if _, err := Init(f.Source); err == nil || !strings.Contains(err.Error(), "already exists") {
		t.Errorf("got %v, want an error that the file already exists", err)
	}
	equal(t, f.pending().Text, "checks: mine")

	f.must(os.Remove(f.repoFile()))
	f.must(os.Symlink(f.root+"/elsewhere", f.repoFile()))
	if _, err := Init(f.Source); err == nil {
		t.Error("Init wrote through a symbolic link, want an error")
	}
}
