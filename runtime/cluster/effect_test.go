package cluster

import "testing"

func TestOnlyABareReferenceTravels(t *testing.T) {
	for value, travels := range map[string]bool{
		"${KEY}": true, "Bearer ${KEY}": true, "token ${key_2}": true,
		"": false, "Bearer ": false, "secret": false, "secret${KEY}": false, "${KEY}secret": false, "${A}${B}": false, "${KEY:-secret}": false,
	} {
		if isReference(value) != travels {
			t.Errorf("%q should travel: %t", value, travels)
		}
	}
}
