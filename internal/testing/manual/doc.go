// Package manual tests README.md and the pages in docs/. It checks their code blocks,
// their links, and the default limits that they state.
//
// The words after the opening fence of a code block say how the block is checked.
// A block with any other words fails the test.
//
//	go              It is type-checked, with the declarations in testdata/preamble.go.
//	sh              It is run, and every plan is approved.
//	sh parsed       It needs a server, or never ends, so only its flags are checked.
//	sh clone        It runs in the repository, so the paths that it names must exist.
//	sql             "berth query --explain" must accept it.
//	json            It must load as a berth.json.
//	json connection It must load as some of the keys of a local connection.
//	json tables     It must load as some of the entries of "tables".
//	text output     The previous commands must have printed it. … matches any text within a line.
//	LANGUAGE file=F It is saved as the file F, for the commands that follow.
//	text, mermaid   It is not checked. Nor is a block marked "LANGUAGE unchecked".
//
// The blocks of a page run in order, in a temporary directory. That directory starts with the files
// in testdata/PAGE.txtar, and if one of them is setup.sh, it runs first. The comment at the top of
// that archive declares any further variables and types that the page's Go blocks use.
//
// The Go code in the manual of commit d4618f2 must keep working. It is kept in
// testdata/d4618f2.txtar, and goes through the same checks: its fragments are
// type-checked, and its one complete program is built and run.
package manual
