package cluster

import "testing"

func TestAReferenceIsOneVariableAfterAnOptionalScheme(t *testing.T) {
	for value, want := range map[string]bool{
		"${KEY}": true, "Bearer ${KEY}": true, "token ${key_2}": true,
		"": false, "Bearer ": false, "secret": false, "secret${KEY}": false,
		"${KEY}secret": false, "${A}${B}": false, "${KEY:-secret}": false,
	} {
		if got := isReference(value); got != want {
			t.Errorf("isReference(%q) = %t, want %t", value, got, want)
		}
	}
}
