// Package textio converts between the bytes of a file and UTF-8 text.
//
// A [Reader] decompresses a file, removes its byte-order mark and decodes its character set.
// Everything above this package sees only the resulting text, and measures offsets in it.
// [Head] reads just the start of that text, and rejects files that are clearly something
// else, such as a zip archive that was named .csv.
//
// A [Packer] does the reverse for output. It converts each piece of text independently,
// so that many goroutines can compress at once.
package textio
