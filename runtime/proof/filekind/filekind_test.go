package filekind

import (
	"strings"
	"testing"
)

func TestOf(t *testing.T) {
	for want, files := range map[Kind]string{
		Source: `main.go test_mode.go src/lib.rs shop.py latest.py contest.ts history.go src/com/example/App.java
			check.sh src/testing/clock.py`,
		Test: `a_test.go testdata/go.mod tests/helpers.py test_shop.py conftest.py src/a.test.ts src/a.spec.tsx test.js
			src/tests.rs tests/data/case.json __snapshots__/a.snap out.golden src/test/java/AppTest.java spec/a_spec.rb`,
		CheckConfig:   `Makefile tests/Makefile pytest.ini vitest.config.ts tsconfig.build.json .cargo/config.toml`,
		Manifest:      `go.mod package.json Cargo.lock tests/requirements.txt`,
		Generated:     `api.pb.go vendor/x/a_test.go dist/index.js types.d.ts`,
		Documentation: `README.md CHANGELOG docs/conf.py examples/hello.rs test-plan.md`,
		Other:         `a.txt spec/openapi.yaml .github/workflows/test.yml templates/page.html`,
	} {
		for file := range strings.FieldsSeq(files) {
			if got := Of(file); got != want {
				t.Errorf("%s is of kind %d, not %d", file, got, want)
			}
		}
	}
}
