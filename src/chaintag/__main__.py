from chaintag.cli.main import main

raise SystemExit(main())
