// Package features embeds the Gherkin suite. Each scenario states what a
// correct operator does, so a fault in the reference operator makes some fail.
package features

import "embed"

// FS holds the feature files.
//
//go:embed *.feature
var FS embed.FS
