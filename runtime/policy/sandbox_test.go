package policy

import (
	"slices"
	"testing"
)

func TestAllowedHosts(t *testing.T) {
	patterns := []string{
		"fetch https://docs.rs/*", "fetch 'https://example.com:22/'*", "fetch https://*.example.org/*",
		"fetch https://github.com/one/*", "fetch https://exact.example/", "curl https://curl.example/*", "fetch *",
	}
	want := []string{"docs.rs", "example.com:22", "*.example.org"}
	if got := AllowedHosts(patterns); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
