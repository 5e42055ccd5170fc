package ingest_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
)

func TestMirrorKeepsTheRowsOfARotatedLogThatIsRefused(t *testing.T) {
	f := lake(t, modes["mirror"])
	f.write("app.csv", "k 1 ")
	f.run()
	f.constrain()
	f.write("bad.csv", "k 1 2 ")
	f.write("app.csv", "k 3 ")
	f.write("other.csv", "k 4 ")
	f.fails(plain, connector.ErrInvalid, "in/bad.csv")
	f.want("k", "1 4")
}
