// Package e2e tests the built binary as a user meets it, mostly through the
// scripts in testdata/script. docs/development.md describes their commands.
package e2e
