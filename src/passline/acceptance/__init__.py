"""Protocol and tables in, result out."""
