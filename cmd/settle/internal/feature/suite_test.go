package feature_test

import (
	"testing"

	"github.com/settle-harness/settle/internal/testenv"
)

func TestFeature(t *testing.T) { testenv.Run(t, "feature") }
