package sandbox

import (
	"errors"
	"strings"
	"testing"
)

func TestAdviceGivesAnAppArmorProfileForThisBinary(t *testing.T) {
	obstacle := errors.New("operation not permitted")
	advice := namespaceAdvice(obstacle, true, "/home/ada/my tools/muster")
	if !strings.Contains(advice, "profile muster \"/home/ada/my tools/muster\" flags=(unconfined) {\n  userns,\n}") {
		t.Error(advice)
	}
	advice = namespaceAdvice(obstacle, false, "/usr/bin/muster")
	if strings.Contains(advice, "AppArmor") || !strings.Contains(advice, obstacle.Error()) {
		t.Error(advice)
	}
}
