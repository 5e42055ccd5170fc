// Package connectortest is the conformance suite for connectors. It checks that a connector keeps the
// contracts of packages connector and effects.
//
// To use it, write a [Backend], which sets up a new folder, prefix or database for each test. Then state
// what the connector supports, and call [Capabilities.Run] from a test. Everything that is claimed must
// work, and everything else must be refused, so a connector cannot pass by losing a feature.
//
// The suite never looks at the name of a connector or a format. It decides what to test from the
// Capabilities, and from what each [connector.Source] declares.
//
// Each subtest starts from the same few tables and files. To check behavior across processes, such as
// conflicts and recovery, it opens several connections to the same data. A subtest that fails prints
// the rule that it checks.
package connectortest
