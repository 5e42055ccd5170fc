// The functions of DuckDB's C API for casts, which the Go bindings lack.

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

void *duckdb_create_cast_function(void);
void duckdb_destroy_cast_function(void **cast);
void duckdb_cast_function_set_source_type(void *cast, void *type);
void duckdb_cast_function_set_target_type(void *cast, void *type);
void duckdb_cast_function_set_implicit_cast_cost(void *cast, int64_t cost);
void duckdb_cast_function_set_function(void *cast, void *function);
void duckdb_cast_function_set_row_error(void *info, const char *error, uint64_t row, void *vector);
int duckdb_register_cast_function(void *connection, void *cast);
