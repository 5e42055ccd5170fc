// Package manual has the tests of README.md and docs/. The words after the opening
// fence of a block say how it is checked, and a block with any others fails:
//
//	go              It is type-checked, after testdata/preamble.go.
//	sh              It is run, and each question is answered with yes.
//	sh parsed       It needs more than files, or never ends: berth must accept its flags.
//	sh clone        It works on the repository: the paths that it names must exist.
//	sql             "berth query" must accept it.
//	json            It must load as a berth.json.
//	json connection The same, for some keys of a local connection.
//	json tables     The same, for some entries of "tables".
//	text output     The last command must have printed it; … is any text within a line.
//	LANGUAGE file=F It is saved as F, for the commands that follow.
//	text, mermaid   It is only for reading, as is a block marked "LANGUAGE unchecked".
//
// The blocks of a page run in order, in a folder of their own that starts with the
// files of testdata/PAGE.txtar, after its setup.sh if it has one. The comment of that
// archive declares what else the page's Go blocks take for granted.
package manual
