package filescan

// HasStructs tells whether the format of a name keeps structs and maps. The others write their JSON.
func HasStructs(formatName string) bool {
	format, err := FormatNamed(formatName)
	return err == nil && !format.Text
}
