// Package e2e runs settle on real kind clusters. Its tests run under `make e2e`, and say that they
// are skipped otherwise.
package e2e
