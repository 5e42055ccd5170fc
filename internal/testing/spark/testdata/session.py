"""One Spark session on loopback. Each line of input is a command in JSON, and gets one line in answer."""

import json
import os
import sys

# The zone is not UTC, so that an instant which is taken for a clock's time shows.
os.environ.update(
    JAVA_HOME=f"{sys.prefix}/lib/jvm", JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData",
    PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", TZ="Asia/Kolkata",
)
answers = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)

import pyarrow as pa
from pyspark.sql import SparkSession

spark = SparkSession.builder.master("local[1]").config(map={
    "spark.ui.enabled": "false", "spark.driver.bindAddress": "127.0.0.1", "spark.driver.host": "127.0.0.1", "spark.local.dir": sys.argv[1],
}).getOrCreate()
spark.sparkContext.setLogLevel("OFF")


def read(folder, schema, out):
    """Saves the rows as an Arrow stream, and returns the types of the columns."""
    rows = (spark.read.schema(schema) if schema else spark.read).parquet(folder)
    table = rows.toArrow().sort_by("id")
    with pa.ipc.new_stream(out, table.schema) as stream:
        stream.write_table(table)
    return [kind for _, kind in rows.dtypes]


def sql(statement):
    spark.sql(statement)


def write(folder, query, *partition):
    spark.sql(query).write.partitionBy(*partition).parquet(folder)


for line in sys.stdin:
    command, *arguments = json.loads(line)
    try:
        answer = {"Types": globals()[command](*arguments)}
    except Exception as error:
        answer = {"Error": str(error)[:4000]}
    print(json.dumps(answer), file=answers)
spark.stop()
