// Session answers requests about Iceberg tables with Iceberg's Java library, for the Go tests in
// the folder above. Each line of standard input is a JSON request, and gets one line of JSON.

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.*;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.*;
import org.apache.iceberg.data.IdentityPartitionConverters;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetReaders;
import org.apache.iceberg.expressions.*;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.*;

public class Session {
  public static void main(String[] args) throws IOException {
    var json = new ObjectMapper();
    var tables = new HadoopTables(new Configuration());
    var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var answers = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err); // Nothing that a library prints may pass for an answer.
    for (String line; (line = requests.readLine()) != null; ) {
      Map<String, ?> answer;
      try {
        JsonNode request = json.readTree(line);
        answer = answer(tables.load(request.get("table").asText()), request);
      } catch (Exception e) {
        var trace = new StringWriter();
        e.printStackTrace(new PrintWriter(trace));
        answer = Map.of("error", trace.toString());
      }
      answers.println(json.writeValueAsString(answer));
    }
  }

  static Map<String, ?> answer(Table table, JsonNode request) throws IOException {
    long snapshot = request.get("snapshot").asLong();
    switch (request.get("command").asText()) {
      case "scan":
        return scan(table, snapshot == 0 ? table.newScan() : table.newScan().useSnapshot(snapshot));
      case "inspect":
        inspect(table);
        return Map.of();
      case "rollback":
        table.manageSnapshots().rollbackTo(snapshot).commit();
        return Map.of();
      case "rewrite manifests":
        table.rewriteManifests().clusterBy(file -> "all").commit();
        return Map.of();
      case "sort by kind":
        table.replaceSortOrder().asc("kind").desc(Expressions.truncate("kind", 2)).commit();
        return Map.of();
      case "tag":
        table.manageSnapshots().createTag("kept", snapshot).commit();
        return Map.of();
      case "expire":
        table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).commit();
        return Map.of();
      default:
        throw new IllegalArgumentException("unknown command in " + request);
    }
  }

  /** Reads every row of a scan, and checks that no filter on one of its values would skip it. */
  static Map<String, ?> scan(Table table, TableScan scan) throws IOException {
    Schema schema = scan.schema();
    Map<String, ManifestFile> manifests = manifestsByDataFile(table, scan.snapshot());
    var rows = new ArrayList<String>();
    try (var tasks = scan.includeColumnStats().planFiles()) {
      for (FileScanTask task : tasks) {
        if (!task.deletes().isEmpty()) {
          throw new IllegalStateException("Berth writes no delete files, but " + task + " has some");
        }
        try (var records = open(table, schema, task)) {
          for (Record record : records) {
            rows.add(format(schema.asStruct(), record));
            checkNotSkipped(schema, record, task, manifests.get(task.file().path().toString()));
          }
        }
      }
    }
    return Map.of("columns", schema.columns().stream().map(Types.NestedField::name).toList(), "rows", rows);
  }

  static CloseableIterable<Record> open(Table table, Schema schema, FileScanTask task) {
    Map<Integer, ?> constants = PartitionUtil.constantsMap(task, IdentityPartitionConverters::convertConstant);
    var builder = Parquet.read(table.io().newInputFile(task.file().path().toString()))
        .project(schema)
        .split(task.start(), task.length())
        .createReaderFunc(fileSchema -> GenericParquetReaders.buildReader(schema, fileSchema, constants));
    String mapping = table.properties().get(TableProperties.DEFAULT_NAME_MAPPING);
    return (mapping == null ? builder : builder.withNameMapping(NameMappingParser.fromJson(mapping))).build();
  }

  static Map<String, ManifestFile> manifestsByDataFile(Table table, Snapshot snapshot) throws IOException {
    var manifests = new HashMap<String, ManifestFile>();
    for (ManifestFile manifest : snapshot.dataManifests(table.io())) {
      // Without the table's specs, the reader has to make do with the manifest's own header.
      try (var files = ManifestFiles.read(manifest, table.io(), null)) {
        files.forEach(file -> manifests.put(file.path().toString(), manifest));
      }
    }
    return manifests;
  }

  /** Tests Berth's partition values, summaries and metrics with the evaluators that plan a scan. */
  static void checkNotSkipped(Schema schema, Record record, FileScanTask task, ManifestFile manifest) {
    PartitionSpec spec = task.spec();
    for (Types.NestedField column : schema.columns()) {
      if (column.type().isNestedType() || spec.schema().findField(column.fieldId()) == null) {
        continue; // Java binds a filter to the current schema.
      }
      Expression filter = equalTo(column.name(), internal(column.type(), record.getField(column.name())));
      if (!ManifestEvaluator.forRowFilter(filter, spec, true).eval(manifest)) {
        throw new IllegalStateException(filter + " skips the manifest of a row that matches: " + manifest);
      }
      if (!new Evaluator(spec.partitionType(), Projections.inclusive(spec).project(filter)).eval(task.file().partition())) {
        throw new IllegalStateException(filter + " skips the partition of a row that matches: " + task.file());
      }
      if (!new InclusiveMetricsEvaluator(spec.schema(), filter).eval(task.file())) {
        throw new IllegalStateException(filter + " skips the file of a row that matches: " + task.file());
      }
    }
  }

  static Expression equalTo(String column, Object value) {
    if (value == null) {
      return Expressions.isNull(column);
    }
    return NaNUtil.isNaN(value) ? Expressions.isNaN(column) : Expressions.equal(column, value);
  }

  /** Reads the metadata tables, which combine all of a table's partition specs. */
  static void inspect(Table table) throws IOException {
    for (var type : List.of(MetadataTableType.ALL_DATA_FILES, MetadataTableType.MANIFESTS, MetadataTableType.ENTRIES, MetadataTableType.PARTITIONS)) {
      try (var tasks = MetadataTableUtils.createMetadataTableInstance(table, type).newScan().planFiles()) {
        for (FileScanTask task : tasks) {
          try (var rows = task.asDataTask().rows()) {
            rows.forEach(Objects::requireNonNull);
          }
        }
      }
    }
  }

  /** Returns a primitive value as Iceberg keeps it: a time as a number, and bytes in a buffer. */
  static Object internal(Type type, Object value) {
    if (value instanceof LocalDate date) {
      return DateTimeUtil.daysFromDate(date);
    } else if (value instanceof LocalTime time) {
      return DateTimeUtil.microsFromTime(time);
    } else if (value instanceof LocalDateTime at) {
      return DateTimeUtil.microsFromTimestamp(at);
    } else if (value instanceof OffsetDateTime at) {
      return DateTimeUtil.microsFromTimestamptz(at);
    } else if (value instanceof byte[] bytes) {
      return type.typeId() == Type.TypeID.UUID ? UUIDUtil.convert(bytes) : ByteBuffer.wrap(bytes);
    }
    return value;
  }

  /** Formats a value as formatCell in session_test.go does. */
  static String format(Type type, Object given) {
    Object value = internal(type, given);
    if (value == null) {
      return "NULL";
    } else if (value instanceof Record record) {
      var fields = new StringJoiner(", ", "{", "}");
      for (Types.NestedField field : type.asStructType().fields()) {
        fields.add(format(field.type(), record.getField(field.name())));
      }
      return fields.toString();
    } else if (value instanceof List<?> list) {
      var elements = new StringJoiner(", ", "[", "]");
      list.forEach(element -> elements.add(format(type.asListType().elementType(), element)));
      return elements.toString();
    } else if (value instanceof Map<?, ?> map) {
      var entries = new StringJoiner(", ", "[", "]");
      map.forEach((k, v) -> entries.add("{" + format(type.asMapType().keyType(), k) + ", " + format(type.asMapType().valueType(), v) + "}"));
      return entries.toString();
    } else if (value instanceof CharSequence) {
      return "'" + value + "'";
    } else if (value instanceof UUID uuid) {
      return "x'" + HexFormat.of().formatHex(UUIDUtil.convert(uuid)) + "'";
    } else if (value instanceof ByteBuffer bytes) {
      return "x'" + HexFormat.of().formatHex(ByteBuffers.toByteArray(bytes)) + "'";
    } else if (value instanceof BigDecimal decimal) {
      return decimal.toPlainString();
    } else if (value instanceof Float || value instanceof Double) {
      double number = ((Number) value).doubleValue();
      return Double.isNaN(number) ? "NaN" : "bits " + Long.toHexString(Double.doubleToLongBits(number));
    }
    return value.toString();
  }
}
