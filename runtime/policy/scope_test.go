package policy

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestInScope(t *testing.T) {
	for _, c := range []struct{ entry, inside, outside string }{
		{"internal/limit", "internal/limit/a/b.go", "internal/limiter/a.go"},
		{" ./docs/ ", "docs/a.md", "a/docs/a.md"},
		{"**/*_test.go", "a_test.go", "a.go"},
		{"*.md", "a.md", "docs/a.md"},
		{"packages/*", "packages/web/src/a.ts", "package.json"},
		{"src/*.{ts,tsx}", "src/a.tsx", "src/a.js"},
		{"app/[id]", "app/[id]/page.tsx", "app/id/page.tsx"},
		{"app/[[...slug]]/*.tsx", "app/[[...slug]]/page.tsx", "app/x/page.tsx"},
		{"app/(shop)/任务", "app/(shop)/任务/a\nb", "app/shop/任务"},
	} {
		scope := []string{c.entry}
		if err := ValidScope(c.entry); err != nil || !InScope(scope, c.inside) || InScope(scope, c.outside) {
			t.Errorf("%q (%v) should cover %q and not %q", c.entry, err, c.inside, c.outside)
		}
	}
	if !InScope(nil, "a") || !InScope([]string{"./"}, "a/b") {
		t.Error("an empty scope and the root should cover everything")
	}
	for _, bad := range []string{"", "/etc", "~/x", "../x", "a/../../b", "a[", "a{b,c"} {
		if ValidScope(bad) == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}

func TestProtected(t *testing.T) {
	for file, want := range map[string]bool{"muster.yaml": true, "Muster.YAML": true, "docs/muster.yaml": false, "a.go": false} {
		if Protected(nil, file) != want {
			t.Errorf("%s: want %v", file, want)
		}
	}
	if !Protected([]string{".github/**"}, ".github/workflows/ci.yml") {
		t.Error("a pattern does not protect")
	}
}

func TestManifests(t *testing.T) {
	tree := map[string]string{
		"package.json":                "\uFEFF{\"workspaces\": [\"./packages/*\", \"!packages/old\"]}",
		"pnpm-workspace.yaml":         "packages:\r\n  - 'tools/**' # all\r\n",
		"packages/web/package.json":   "{}",
		"packages/old/package.json":   "{}",
		"packages/web/x/package.json": "{broken",
		"tools/a/b/package.json":      "{}",
		"site/package.json":           `{"workspaces": {"packages": ["ui"]}}`,
		"site/ui/package.json":        "{}",
		"go.work":                     "go 1.26\r\nuse ./one // first\r\nuse (\r\n\t.\r\n\t\"./two\"\r\n)\r\nreplace (\r\n\tthree\r\n)\r\n",
		"go.mod":                      "",
		"one/go.mod":                  "",
		"two/go.mod":                  "",
		"three/go.mod":                "",
		"Cargo.toml":                  "[workspace]\nmembers = [\n  \"crates/*\", # all\n]\nexclude = [\"crates/b\"]\n",
		"crates/a/Cargo.toml":         "",
		"crates/b/Cargo.toml":         "",
		"pyproject.toml":              "[tool.uv.workspace]\nmembers = ['libs/*']\n",
		"libs/a/pyproject.toml":       "",
	}
	files := slices.Sorted(maps.Keys(tree))
	for lockfile, want := range map[string]string{
		"package-lock.json":       "package.json packages/web/package.json",
		"pnpm-lock.yaml":          "package.json pnpm-workspace.yaml tools/a/b/package.json",
		"site/yarn.lock":          "site/package.json site/ui/package.json",
		"packages/web/x/bun.lock": "packages/web/x/package.json",
		"go.sum":                  "go.mod",
		"go.work.sum":             "go.mod go.work one/go.mod two/go.mod",
		"Cargo.lock":              "Cargo.toml crates/a/Cargo.toml",
		"uv.lock":                 "libs/a/pyproject.toml pyproject.toml",
		"elsewhere/poetry.lock":   "",
	} {
		got := Manifests(lockfile, files, func(path string) []byte { return []byte(tree[path]) })
		if strings.Join(got, " ") != want {
			t.Errorf("%s: %q, want %s", lockfile, got, want)
		}
		if !IsLockfile(lockfile) || !IsManifest(lockfile) {
			t.Errorf("%s should count as both a lockfile and a manifest", lockfile)
		}
	}
	for _, file := range append(files, "requirements-dev.txt") {
		if !IsManifest(file) || IsLockfile(file) {
			t.Errorf("%s should be a manifest and no lockfile", file)
		}
	}
	if IsManifest("docs/notes.txt") {
		t.Error("any text file counts as a manifest")
	}
}

func TestADeniedScopeIsNotGrantedInPartOrWithinAWiderOne(t *testing.T) {
	rules := Rules{Default: Allow, Writes: true, Deny: []string{"scope vendor", "scope db/*/schema.sql"}}
	for want, entries := range map[Verdict][]string{
		Deny:  {"vendor", " ./vendor/ ", "vendor/lib/a.go", "vendor/**", ".", "*", "**/*.go", "v*", "{src,vendor}", "db", "db/one", "db/**/*.sql"},
		Allow: {"vendors", "src/vendor", "*.md", "src/**", "src/*.{ts,tsx}", "db/one/seed.sql"},
	} {
		for _, entry := range entries {
			if got := Decide(rules, Request{Action: Scope, Paths: []string{entry}}); got.Verdict != want {
				t.Errorf("%q: got %v, want %s", entry, got, want)
			}
		}
	}
}

func TestADeniedScopeWithTwoStarsReachesEveryDepth(t *testing.T) {
	rules := Rules{Default: Allow, Writes: true, Deny: []string{"scope src/**/secret"}}
	for want, entries := range map[Verdict][]string{
		Deny:  {"src", "src/a", "src/a/b", "src/secret/key", "src/a/b/secret/key.go", "src/a/*.go"},
		Allow: {"docs", "docs/a/secret", "src/a/main.go"},
	} {
		for _, entry := range entries {
			if got := Decide(rules, Request{Action: Scope, Paths: []string{entry}}); got.Verdict != want {
				t.Errorf("%q: got %v, want %s", entry, got, want)
			}
		}
	}
}
